// SPDX-License-Identifier: GPL-2.0-or-later
// Spends three quarters of its work under major() and a quarter under minor().
// Usage: node split.js MILLISECONDS [FILE]. It runs for that much CPU time, and creates FILE once warm.
let result = 0;

function hot(rounds) {
	let x = result;
	for (let i = 0; i < rounds; i++)
		x = (Math.imul(x ^ (x >>> 7), 31) + i) & 0xfffffff;
	result = x;
}

// These two are called too seldom to be optimized, so hot() is never inlined in them.
function major(rounds) { hot(3 * rounds); }
function minor(rounds) { hot(rounds); }

for (let i = 0; i < 200; i++)
	hot(10000);
if (process.argv[3])
	require('fs').writeFileSync(process.argv[3], String(process.pid));
const start = process.cpuUsage();
// The lengths vary, so that the loop cannot keep step with the timer.
for (let i = 0; process.cpuUsage(start).user < process.argv[2] * 1000; i++) {
	major(500000 + i * 79190 % 500000);
	minor(500000 + i * 79190 % 500000);
}
