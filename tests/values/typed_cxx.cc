// SPDX-License-Identifier: GPL-2.0-only
/* One call of each function, with the types that C++ adds. */
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#define USED __attribute__((noinline))
#define KEEP(value) asm volatile("" : : "g"(value) : "memory")

namespace shop
{
enum class Kind : uint8_t { Book, Pen = 200 };

struct Item {
	int price;
	Kind kind;
};

struct Named {
	std::string name;
};

struct Counted {
	long count = -12;
	virtual ~Counted() = default;
};

struct Order : Named, Counted {
	std::string note;
	std::vector<Item> items;
	std::unique_ptr<Item> gift;
	static int made;

	int place(const std::string &customer, std::string_view city, Kind kind);
};

int Order::made;

USED int Order::place(const std::string &customer, std::string_view city, Kind kind)
{
	KEEP(this);
	KEEP(&customer);
	KEEP(city.data());
	return static_cast<int>(city.size()) + static_cast<int>(kind);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): that is how it is to be passed
USED std::string greet(std::string name, Item item, const int &times)
{
	KEEP(&name);
	KEEP(item.price + static_cast<int>(item.kind) + times);
	return name;
}

template <typename T> USED T twice(T value)
{
	KEEP(value);
	return value + value;
}
} // namespace shop

int main(int argc, char **argv)
{
	std::string city = "Lyon, France";
	shop::Order order;

	order.name = "short";
	order.note = "a note that is too long to lie within the string";
	order.items = { { 5, shop::Kind::Book }, { -7 * argc, shop::Kind::Pen } };
	order.gift = std::make_unique<shop::Item>(shop::Item{ 99, shop::Kind::Pen });
	KEEP(order.place(order.note, std::string_view(city).substr(0, 3 + argc), shop::Kind::Pen));
	KEEP(shop::greet(order.name, order.items[1], 3 * argc).size());
	KEEP(shop::twice<long>(-21L * argc));
}
