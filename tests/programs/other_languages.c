/*
 * Has the symbols that other languages' compilers make, beside functions of C that look alike.
 * Those that show a compiler at work are there only WITH_RUNTIMES. It touches a page in
 * shop__add_up(), which is inlined.
 */
#include <stddef.h>
#include <sys/mman.h>

#define LABEL(name) ".globl \"" name "\"; \"" name "\": nop; .size \"" name "\", . - \"" name "\"; "
#define FUNCTION(name) __asm__(".text; .type \"" name "\", %function; " LABEL(name))
#define DATA(name) __asm__(".pushsection .rodata; " LABEL(name) ".popsection")

FUNCTION("_ada_till");
FUNCTION("till__nested.0");
FUNCTION("shop__check_out__2");
FUNCTION("shop__Oadd");
FUNCTION("system__img_int__image");
FUNCTION("Main_checkzuoutzq_info");
FUNCTION("take_away__orders_12");
FUNCTION("net_1url.URL.Set__path");
FUNCTION("PAY__BILL");
FUNCTION("foo__bar");
FUNCTION("foo__bar.part.0");
FUNCTION("Get_cpu_info");
#ifdef WITH_RUNTIMES
DATA("shop_E");
DATA("stg_upd_frame_info");
DATA("Main_checkzuoutzq_closure");
DATA("NimMain");
DATA("__go_go");
DATA("cob_module_global_enter");
DATA("PAY__BILL_");
#endif

static inline void shop__add_up(volatile char *page)
{
	*page = 1;
}

int main(void)
{
	shop__add_up(mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	return 0;
}
