// SPDX-License-Identifier: GPL-2.0-or-later
/* Demangling, and the names that keep an image's functions apart. */
#include "tests/unit/support.h"

#include "base/buffer.h"
#include "symbols/names/function_name.h"
#include "symbols/names/namer.h"

static void assert_demangles(const char *name, const char *expected)
{
	_cleanup_free_ char *plain = demangle(name, false);

	assert_string_equal(plain, expected);
}

static void names_are_demangled(void **state _unused_)
{
	assert_demangles("_ZN12_GLOBAL__N_13fooIiEEvv", "(anonymous namespace)::foo<int>");
	assert_demangles("_ZN1a1bEv.cold", "a::b");
	assert_demangles("_Znwm@plt", "operator new@plt");
	assert_demangles("_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write");
	assert_demangles("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
	assert_demangles("_Znot", "_Znot");
	assert_demangles("_D4shop5countFiZv", "shop.count");
	assert_demangles("_DYNAMIC", "_DYNAMIC");
	assert_demangles("camlShop__Cart__$2b$2b_281", "Shop.Cart.++");
	assert_demangles("camlShop.count_17", "Shop.count");
	assert_demangles("caml_call_gc", "caml_call_gc");
	assert_demangles("Ljava/lang/String;indexOf([[CLjava/util/List;J)I",
			 "java.lang.String.indexOf(char[][], java.util.List, long)");
	assert_demangles("La;f()V", "a.f()");
	assert_demangles("LazyCompile:f(x)", "LazyCompile:f(x)");
	assert_demangles("La;f(I", "La;f(I");
}

static void a_name_that_would_explode_stays_mangled(void **state _unused_)
{
	_cleanup_vec_ buffer name = {};

	/* Each template has the one before as both of its arguments. */
	buffer_puts(&name, "_Z1fI1aIiiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		buffer_printf(&name, "S0_IS%c_S%c_E", *digit, *digit);
	buffer_puts(&name, "Evv");
	assert_demangles(buffer_string(&name), name.items);
	/* In D, each parameter maps the type of the one before to itself. */
	name.len = 0;
	buffer_puts(&name, "_D1a1fFHAAiQd");
	buffer_puts(&name, "HQhQj");
	for (int i = 0; i < 50; i++)
		buffer_puts(&name, "HQgQi");
	buffer_puts(&name, "Zv");
	assert_demangles(buffer_string(&name), name.items);
}

/*
 * @symbols is a list of words. Each is a function after the one before, or with a leading = at the
 * same address. A leading ~ makes it weak. A word that ends with a colon starts a file's static
 * functions, and a lone colon ends them.
 */
static void assert_names(bool linker_may_fold, const char *symbols, const char *expected)
{
	_cleanup_(symtab_deinit) struct symtab symtab = { .linker_may_fold = linker_may_fold };
	_cleanup_(namer_deinit) struct namer namer = { .symtab = &symtab };
	_cleanup_free_ char *copy = xstrdup(symbols);
	_cleanup_vec_ buffer found = {};
	struct symbol symbol = { .size = 1 };

	for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
		if (ends_with(word, ":")) {
			word[strlen(word) - 1] = '\0';
			symbol.file = *word ? symtab_add_file(&symtab, word) : 0;
			continue;
		}
		symbol.start += *word != '=';
		symbol.name = word + strspn(word, "=~");
		symbol.rank = strchr(word, '~') ? RANK_WEAK :
			      symbol.file	? RANK_LOCAL :
						  RANK_GLOBAL;
		symtab_add(&symtab, symbol);
	}
	symtab_finish(&symtab);
	vec_for_each(function, &symtab.symbols) {
		_cleanup_free_ char *name = namer_name(&namer, function, "image");

		buffer_join(&found, "; ", name);
	}
	assert_string_equal(buffer_string(&found), expected);
}

static void namesakes_get_only_as_much_detail_as_they_need(void **state _unused_)
{
	assert_names(false, "_Z1fi _Z1fd f _Z1gi _Z1fIiEvv", "f(int); f(double); f; g; f<int>");
	assert_names(false, "_ZN1A1fEv _ZNK1A1fEv _ZN1B1fEv", "A::f(); A::f() const; B::f");
	assert_names(false, "_ZN1AIiEclEi _ZN1AIiEclEc _ZN1AIcEclEc",
		     "A<int>::operator()(int); A<int>::operator()(char); A<char>::operator()");
	assert_names(false, "_ZN1AILi5EE1fEi _ZN1AILi5EE1fE1B", "A<5>::f(int); A<5>::f(B)");
	assert_names(false, "_Z1fi@plt _Z1fd@plt _Z1fi", "f(int)@plt; f(double)@plt; f");
	assert_names(false, "a.c: init b.c: init only : init",
		     "init [a.c]; init [b.c]; only; init");
	assert_names(false, "x/util.c: init y/util.c: init", "init [util.c #1]; init [util.c #2]");
	assert_names(false, "a.cc: _ZN1nL1fEi b.cc: _ZN1nL1fEi : _ZN1n1fEd",
		     "n::f(int) [a.cc]; n::f(int) [b.cc]; n::f(double)");
	assert_names(false, "show show store", "show [#1]; show [#2]; store");
	assert_names(false, "_ZL1fv.lto_priv.0 _ZL1fv.lto_priv.1", "f [#1]; f [#2]");
	assert_names(false, "_ZN1a1f17h0123456789abcdefE _ZN1a1f17hfedcba9876543210E",
		     "a::f [01234567]; a::f [fedcba98]");
	assert_names(false, "camlA__fun_12 camlA__fun_34 camlA__f_56",
		     "A.fun [12]; A.fun [34]; A.f");
}

static void the_parts_of_one_function_share_its_name(void **state _unused_)
{
	assert_names(false, "_Z1fi a.cc: _Z1fi.cold _Z1fi.isra.0 b.cc: _Z1fi.isra.0", "f; f; f; f");
	assert_names(false, "_Z1fi _Z1fd a.cc: _Z1fi.cold", "f(int); f(double); f(int)");
	assert_names(true, "_ZN1AC1Ev =_ZN1AC2Ev _ZN1AD0Ev _ZN1AD1Ev", "A::A; A::~A; A::~A");
	assert_names(false,
		     "one: _ZN1a1f17h0123456789abcdefE two: _ZN1a1f17h0123456789abcdefE.llvm.7",
		     "a::f; a::f");
}

static void folded_functions_are_listed_and_declared_aliases_are_not(void **state _unused_)
{
	assert_names(true, "b =a parse =parse_all", "a | b [shared]; parse | parse_all [shared]");
	assert_names(true, "~_Z1fi =~_Z1fc", "f(char) | f(int) [shared]");
	assert_names(true, "a.c: f b.c: =f", "f [a.c] | f [b.c] [shared]");
	assert_names(true, "a =b =c =d =e =f =g =h =i",
		     "a | b | c | d | e | f | g | h [shared by 9]");
	assert_names(true, "free =cfree =__libc_free strchr =~index _IO_puts =puts f =f",
		     "free; strchr; puts; f");
	assert_names(false, "memcpy =memmove a.c: left =right", "memcpy; left | right [shared]");
}

static void only_the_symbols_of_ada_packages_are_ada(void **state _unused_)
{
	assert_names(
		false,
		"shop-cart.adb: shop__cart__add shop__cart__add__2 : bpf_map__fd ada__text_io__put shop__aSO__bSO__cSO",
		"shop.cart.add [shop-cart.adb #1]; shop.cart.add [shop-cart.adb #2]; bpf_map__fd; ada.text_io.put; shop__aSO__bSO__cSO");
	assert_names(false, "shop__add ada__put", "shop__add; ada__put");
}

static void a_name_loses_its_scopes_from_the_left(void **state _unused_)
{
	char text[] = "  from std::map<a::b, c>::find(x::y) (inlined)", call[] = "less::operator()";

	assert_true(function_name_drop_scope(text));
	assert_string_equal(text, "  from ..::map<a::b, c>::find(x::y) (inlined)");
	assert_true(function_name_drop_scope(text));
	assert_string_equal(text, "  from ..::find(x::y) (inlined)");
	assert_false(function_name_drop_scope(text));
	assert_false(function_name_drop_scope(call));
}

static void only_long_template_arguments_are_shortened(void **state _unused_)
{
	static const char *const names[][2] = {
		{ "work<double>", "work<double>" },
		{ "A<B<int, char>, 3>::f<unsigned long>(C<long long>&)", "A<..>::f<..>(C<..>&)" },
		{ "operator< <char, traits<char> >", "operator< <..>" },
		{ "operator<<(stream&, vector<unsigned long>)", "operator<<(stream&, vector<..>)" },
		{ "call<&A::operator>, int>::operator->", "call<..>::operator->" },
		{ "my_operator<unsigned long>", "my_operator<..>" },
		{ "<vec::Vec<T, Global> as core::Drop>::drop",
		  "<vec::Vec<..> as core::Drop>::drop" },
		{ "apply<fn(u32) -> u64>::run", "apply<..>::run" },
		{ "catch_unwind::<&dyn Fn<()>, i32>", "catch_unwind::<..>" },
		{ "main()::<lambda(int, int)>", "main()::<lambda(int, int)>" },
		{ "Outer.<locals>.<lambda>", "Outer.<locals>.<lambda>" },
		{ "JS:*<anonymous>", "JS:*<anonymous>" },
		{ "never<closed<at all>", "never<closed<at all>" },
	};

	array_for_each(name, names) {
		_cleanup_free_ char *shortened = function_name_shorten((*name)[0]);

		assert_string_equal(shortened, (*name)[1]);
	}
}

static void a_filter_matches_the_less_specific_forms_of_a_name(void **state _unused_)
{
	static const char *const matching[][2] = {
		{ "f", "f(void (*)(int)) const & [a.cc #2]" },
		{ "f(int)", "f(int) [a.cc]" },
		{ "f [a.c]", "f [a.c]" },
		{ "A::operator()", "A::operator()(int)" },
		{ "A::operator()", "A::operator() [#1]" },
		{ "*::f", "A::f(int)" },
		{ "f@plt", "f(int)@plt" },
		{ "g", "f | g(int) [a.cc] [shared]" },
		{ "map<..>::operator[]", "map<long, less<long> >::operator[]" },
		{ "*<..>::find", "map<long, less<long> >::find(long)" },
		{ "std::sort", "std::sort<int*, less<int> >(int*, int*)" },
		{ "map::find", "map<long, less<long> >::find(long)" },
		{ "std::operator<", "std::operator< <char>" },
		{ "core::drop", "core::drop::<u8>" },
		{ "operator|", "operator| | operator& [shared]" },
	};
	static const char *const other[][2] = {
		{ "f(int)", "f(char)" },
		{ "f [a.c]", "f [b.c]" },
		{ "f<long>", "f<int>" },
		{ "std::sort", "std::__sort<int*>" },
		{ "map", "map<long>::find" },
		{ "f", "f@plt" },
		{ "A::operator", "A::operator()" },
		{ "operator new", "operator new[]" },
		{ "h", "f | g [shared]" },
	};

	array_for_each(pair, matching)
		assert_true(function_name_matches((*pair)[0], (*pair)[1]));
	array_for_each(pair, other)
		assert_false(function_name_matches((*pair)[0], (*pair)[1]));
}

static void a_filter_matches_generated_code_by_its_name_in_the_source(void **state _unused_)
{
	static const char *const matching[][2] = {
		{ "hot", "JS:*hot /app/split.js:6:13" },
		{ "hot", "JS:hot /my app/split.js:6:13" },
		{ "h?t", "LazyCompile:~hot node:fs:1" },
		{ "hot", "Function:^hot /app/split.js:6" },
		{ "Shop.total", "py::Shop.total:/app/shop.py" },
		{ "app.Main.hot", "void app.Main.hot(int, long)" },
		{ "Main.hot", "java.lang.String[] app.Main.hot()" },
		{ "hot", "void app.Main.hot(int)" },
	};
	static const char *const other[][2] = {
		{ "hot", "JS:*hotter /app/hot:6:13" },
		{ "*", "JS:^ /app/split.js:6:13" },
		{ "*", "JS:" },
		{ "detail", "py::detail::cast" },
		{ "cast", "py::cast" },
		{ "Main", "void app.Main.hot(int)" },
		{ "String", "java.lang.String app.Main.hot(java.lang.String)" },
		{ "new", "operator new(unsigned long)" },
		{ "hot", "main.hot" },
	};

	array_for_each(pair, matching)
		assert_true(function_name_matches_source((*pair)[0], (*pair)[1]));
	array_for_each(pair, other)
		assert_false(function_name_matches_source((*pair)[0], (*pair)[1]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_demangled),
		cmocka_unit_test(a_name_that_would_explode_stays_mangled),
		cmocka_unit_test(namesakes_get_only_as_much_detail_as_they_need),
		cmocka_unit_test(the_parts_of_one_function_share_its_name),
		cmocka_unit_test(folded_functions_are_listed_and_declared_aliases_are_not),
		cmocka_unit_test(only_the_symbols_of_ada_packages_are_ada),
		cmocka_unit_test(a_name_loses_its_scopes_from_the_left),
		cmocka_unit_test(only_long_template_arguments_are_shortened),
		cmocka_unit_test(a_filter_matches_the_less_specific_forms_of_a_name),
		cmocka_unit_test(a_filter_matches_generated_code_by_its_name_in_the_source),
	};

	return cmocka_run_group_tests_name("names", tests, NULL, NULL);
}
