/* Spends its time in one compiled method. */
public class Hot {
	static long hot(long sum) {
		for (int i = 0; i < 100000; i++)
			sum = (sum * 31 + i) % 1000003;
		return sum;
	}

	public static void main(String[] arguments) {
		long sum = 0;
		for (int i = 0; i < 400; i++)
			sum = hot(sum);
		System.out.println(sum);
	}
}
