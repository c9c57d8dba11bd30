"""Short spellings of StableHLO programs, for tests."""

import re

from support import read

from eggfold.ir.model import walk

TYPE = re.compile(r"<((?:[\d?]+x)*(?:u?i|b?f)\d+)>")


def spelt_out(text):
    """`<2xf32>` is a tensor, and an op with no dialect is StableHLO's."""
    text = re.sub(r'(?m)((?:^|;|\{) *%[\w:]+ = "?)(?=\w+[ ("])(?!call )', r"\1stablehlo.", text)
    return re.sub(r"(?<!\w)" + TYPE.pattern, r"tensor<\1>", text).replace(";", "\n")


def program(arguments, results, *lines, name="f"):
    """It returns `%r`, and `%s` too if it has two results."""
    returned = "%r, %s" if "," in results else "%r"
    body = "\n".join(lines)
    return spelt_out(f"func.func @{name}({arguments}) -> ({results}) {{\n{body}\nreturn {returned} : {results} }}\n")


def ops_by_function(text):
    """The short names of the ops that each function computes with."""
    return {
        function.attributes["sym_name"].value: [op.name.partition(".")[2] for op in function.regions[0][0].ops[:-1]]
        for function in walk(read(text, allow_unregistered=True).root)
        if function.name == "func.func"
    }
