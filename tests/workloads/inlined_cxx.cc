// SPDX-License-Identifier: GPL-2.0-only
// inlined_cxx ROUNDS: work() is one large function, into which the standard library is inlined.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <numeric>
#include <regex>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

static inline unsigned long mix(unsigned long value)
{
	for (int i = 0; i < 2000; i++)
		value = (value ^ value >> 7) * 31 + i;
	return value;
}

static inline unsigned long count_words(const std::vector<std::string> &words)
{
	std::unordered_map<std::string, int> counts;
	std::map<int, std::set<std::string>> by_count;

	for (const auto &word : words)
		counts[word]++;
	for (const auto &[word, count] : counts)
		by_count[count].insert(word);
	return by_count.rbegin()->second.size();
}

static inline unsigned long match_words(const std::vector<std::string> &words)
{
	const std::regex patterns[] = {
		std::regex("^(w[0-9]{1,2}|[[:alpha:]]+\\d*?)\\b(?=$)", std::regex::icase),
		std::regex("(w)[^a-f[:space:]]+\\1?|.*7", std::regex::collate),
		std::regex("w[1-5]*[[=a=][.b.]3]", std::regex::extended),
	};
	unsigned long sum = 0;

	for (const auto &pattern : patterns)
		for (size_t i = 0; i < 3; i++)
			sum += std::regex_replace(words[i], pattern, "<$&>").size() +
			       std::regex_match(words[i], pattern);
	return sum;
}

extern "C" __attribute__((noinline)) unsigned long work(int round)
{
	std::vector<std::string> words;
	std::deque<unsigned long> numbers;

	for (int i = 0; i < 100; i++) {
		numbers.push_front(mix(round + i));
		words.push_back("w" + std::to_string(numbers.front() % 37));
	}
	std::partial_sort(numbers.begin(), numbers.begin() + 20, numbers.end(), std::greater<>());
	std::nth_element(words.begin(), words.begin() + 50, words.end());
	std::sort(numbers.begin(), numbers.end());
	std::stable_sort(words.begin(), words.end());
	return std::accumulate(numbers.begin(), numbers.end(), count_words(words)) +
	       match_words(words);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the patterns are valid
int main(int argc, char **argv)
{
	unsigned long sum = 0;

	for (int round = 0; argc > 1 && round < atoi(argv[1]); round++)
		sum += work(round);
	printf("%lu\n", sum);
}
