// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Prints the ten most common words of some files. Usage: words FILE...
 *
 * docs/analysis.md profiles this program, and then makes it faster.
 */
#include <algorithm>
#include <cctype>
#include <cstdio>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

using Counts = std::map<std::string, long>;

static std::string read_file(const char *path)
{
	std::ostringstream text;

	text << std::ifstream(path).rdbuf();
	return text.str();
}

static bool is_letter(unsigned char c)
{
	return std::isalpha(c) || c == '_';
}

static void count_words(const std::string &text, Counts &counts)
{
	for (auto end = text.begin(); end != text.end();) {
		auto start = std::find_if(end, text.end(), is_letter);

		end = std::find_if_not(start, text.end(), is_letter);
		if (start != end)
			counts[std::string(start, end)]++;
	}
}

static void print_most_common(const Counts &counts)
{
	std::vector<std::pair<long, std::string>> ranked;

	for (const auto &entry : counts)
		ranked.emplace_back(entry.second, entry.first);
	std::sort(ranked.rbegin(), ranked.rend());
	ranked.resize(std::min<size_t>(ranked.size(), 10));
	for (const auto &entry : ranked)
		std::printf("%8ld %s\n", entry.first, entry.second.c_str());
}

int main(int argc, char **argv)
{
	Counts counts;

	for (int i = 1; i < argc; i++)
		count_words(read_file(argv[i]), counts);
	print_most_common(counts);
}
