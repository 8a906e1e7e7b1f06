// Input for a real, large, stripped program: g++ -O2 -c compile.cc -o /dev/null
#include <future>
#include <map>
#include <regex>
#include <sstream>
#include <unordered_map>

std::string tally(const std::string &text, const std::string &pattern)
{
	std::regex word(pattern);
	std::unordered_map<std::string, int> counts;
	for (std::sregex_iterator it(text.begin(), text.end(), word), end; it != end; ++it)
		counts[it->str()]++;
	auto sorted = std::async(
		[&] { return std::map<std::string, int>(counts.begin(), counts.end()); });
	std::ostringstream out;
	for (const auto &[name, count] : sorted.get())
		out << std::regex_replace(name, word, "<$&>") << ' ' << count << '\n';
	return out.str();
}
