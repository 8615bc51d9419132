// SPDX-License-Identifier: GPL-2.0-or-later
// Spends three quarters of its work under major() and a quarter under minor().
// Usage: java Split MILLISECONDS [FILE]. It runs for that much CPU time, and creates FILE once warm.
import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

public class Split {
	static volatile int result;

	static void hot(int rounds) {
		int x = result;
		for (int i = 0; i < rounds; i++)
			x = (x ^ (x >>> 7)) * 31 + i;
		result = x;
	}

	static void major(int rounds) { hot(3 * rounds); }

	static void minor(int rounds) { hot(rounds); }

	public static void main(String[] arguments) throws Exception {
		ThreadMXBean threads = ManagementFactory.getThreadMXBean();
		for (int i = 0; i < 20000; i++) {
			major(10);
			minor(10);
		}
		if (arguments.length > 1)
			new File(arguments[1]).createNewFile();
		long end = threads.getCurrentThreadCpuTime() + Long.parseLong(arguments[0]) * 1000000;
		// The lengths vary, so that the loop cannot keep step with the timer.
		for (int i = 0; threads.getCurrentThreadCpuTime() < end; i++) {
			major(50000 + i * 7919 % 50000);
			minor(50000 + i * 7919 % 50000);
		}
	}
}
