import os

import lit.formats

config = globals()["config"]  # lit supplies it
config.name = "eggfold"
config.suffixes = [".mlir"]
config.test_format = lit.formats.ShTest()
config.environment["PATH"] = os.environ["PATH"]
