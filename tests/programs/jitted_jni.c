/* The native method of Jitted.java: it spins, and calls back into Java. */
#include <jni.h>

#include "burn.h"

JNIEXPORT void Java_Jitted_throughC(JNIEnv *env, jclass class);

static FRAME void spin(void)
{
	count_down();
}

JNIEXPORT void Java_Jitted_throughC(JNIEnv *env, jclass class)
{
	spin();
	(*env)->CallStaticVoidMethod(env, class,
				     (*env)->GetStaticMethodID(env, class, "calls", "()V"));
}
