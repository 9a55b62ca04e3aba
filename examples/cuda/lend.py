"""Java writes to a CUDA tensor through the driver, and torch reads GPU memory that Java owns."""

import os
import sys
import tempfile
from pathlib import Path

import jpype
import torch

import pybridge

if not torch.cuda.is_available():
    sys.exit("This example needs a GPU, and torch finds none.")
pybridge.start(jvm_args=["--enable-native-access=ALL-UNNAMED"])
if jpype.JClass("java.lang.Runtime").version().feature() < 22:
    sys.exit("This example uses java.lang.foreign. Set JAVA_HOME to a JDK 22 or later.")

with tempfile.TemporaryDirectory() as classes:
    javac = jpype.JClass("javax.tools.ToolProvider").getSystemJavaCompiler()
    jar = Path(pybridge.__file__).with_name("pybridge.jar")
    source = Path(__file__).with_name("Driver.java")
    if javac.run(None, None, None, "-cp", os.fspath(jar), "-d", classes, os.fspath(source)):
        sys.exit("Driver.java did not compile.")
    pybridge.start(classpath=classes)
    driver = jpype.JClass("Driver")

# Three pieces of work on one stream, with no wait between them.
with torch.cuda.stream(torch.cuda.Stream()):
    x = torch.zeros(2, 4, device="cuda")
    with pybridge.to_java(x[1]) as row:
        driver.fill(row, 1.5)
    print("lent:", (2 * x).tolist())

y = pybridge.from_java(driver.full(torch.cuda.current_device(), 1000, 0.25))
print("from Java:", y.sum().item(), flush=True)
del y  # Java frees the memory once the GPU has done the work that is queued.
