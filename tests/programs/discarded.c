/* A function that the linker discards, so long that its lines reach from address 0 over main(). */
static volatile long sink;

#define TIMES_8(code) code code code code code code code code

void unused(void);

void unused(void)
{
	TIMES_8(TIMES_8(TIMES_8(TIMES_8(sink++;))))
}

int main(void)
{
	TIMES_8(sink--;)
	return 0;
}
