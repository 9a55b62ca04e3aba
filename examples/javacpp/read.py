"""A JavaCPP producer as it is, and single pointers and buffers, with no copy."""

from pathlib import Path

import jpype
import torch

import pybridge

pybridge.start(classpath=["org.bytedeco:javacpp-platform:1.5.14"])

with pybridge.Loader(Path(__file__).with_name("Features.java")) as loader:
    for batch in loader:
        with batch:
            x = batch["data"].view(-1, 443)
            print("batch", tuple(x.shape), x.sum().item())

pointer = jpype.JClass("org.bytedeco.javacpp.FloatPointer")(jpype.JLong(2 * 443)).zero()
x = pybridge.from_java(pointer, shape=(-1, 443))
pointer.close()  # Harmless: the memory is freed when the last view of x dies.
print("pointer", tuple(x.shape), x.sum().item())

native = jpype.JClass("java.nio.ByteOrder").nativeOrder()
buffer = jpype.JClass("java.nio.ByteBuffer").allocateDirect(8).order(native).putInt(4, 7)
print("buffer", pybridge.from_java(buffer, dtype=torch.int32).tolist())
