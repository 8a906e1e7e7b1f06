// Takes a library built from jitted_jni.c, and the kinds of code for a JVM to spend some time in.
import java.util.Arrays;
import java.util.HashMap;
import java.util.function.IntUnaryOperator;

public class Jitted {
	static int sink;

	static class Up implements IntUnaryOperator {
		public int applyAsInt(int i) { return i + 1; }
	}

	static class Down implements IntUnaryOperator {
		public int applyAsInt(int i) { return i - 1; }
	}

	static class Twice implements IntUnaryOperator {
		public int applyAsInt(int i) { return i * 2; }
	}

	// Three classes at one call site make it go through a stub.
	static final IntUnaryOperator[] operators = { new Up(), new Down(), new Twice() };

	static void calls() {
		for (int i = 0; i < 20000; i++)
			sink += operators[i % 3].applyAsInt(i);
	}

	static void objects() {
		HashMap<String, int[]> map = new HashMap<>();
		for (int i = 0; i < 2000; i++)
			map.put("key" + i, Arrays.copyOf(new int[64], 200));
		sink += map.size() + (int) Math.sin(System.nanoTime());
	}

	static native void throughC();

	public static void main(String[] arguments) throws java.io.IOException {
		System.load(arguments[0]);
		for (int i = 1; i < arguments.length; i++) {
			for (int round = 0; round < 600; round++) {
				switch (arguments[i]) {
				case "calls": calls(); break;
				case "objects": objects(); break;
				default: throughC();
				}
			}
		}
		// The recorder reads generated code from the process, so stay until the input ends.
		System.out.println("done");
		System.in.read();
	}
}
