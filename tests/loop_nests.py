"""Random loop nests with branches, as Neura kernels. One seed gives the same kernel in each form."""

import itertools
import random

POINTER, MEMREF = "!llvm.ptr", "memref<?x4xi32>"
PARAMETERS = {"p": POINTER, "m": MEMREF, "n": "i32"}
NUMBERS = {"zero": 0, "one": 1, "three": 3, "also_one": 1}
VARIABLES = ("a", "b")


def kernel(seed, form):
    """`form` is "cfg", "dataflow", or "older" for a graph that ends when no back edge fires."""
    return (Cfg if form == "cfg" else Graph)(seed, form).text()


class Nest:
    """`held` maps each name of the source to its value here and now. Every one is carried everywhere."""

    def __init__(self, seed, form):
        self.rng, self.form = random.Random(seed), form
        self.whim = random.Random(~seed)  # for choices that only one form has
        self.lines, self.types, self.numbers = [], {}, itertools.count()

    def text(self):
        held = {name: self.start(f'"%arg{n}"', type_) for n, (name, type_) in enumerate(PARAMETERS.items())}
        held |= {name: self.start(f"{number} : i32", "i32") for name, number in NUMBERS.items()}
        held |= {"a": self.first_load(), "b": held["one"]}
        held = self.statements(self.loop(held, 1) if self.rng.random() < 0.5 else held, 0)
        self.finish(held, returns := self.rng.random() < 0.5 and self.form != "older")
        signature = ", ".join(f"%arg{n}: {type_}" for n, type_ in enumerate(PARAMETERS.values()))
        mode = "" if self.form == "cfg" else ' attributes {dataflow_mode = "predicate"}'
        return "\n".join([f"func.func @nest({signature}){' -> i32' * returns}{mode} {{", *self.lines, "}\n"])

    def value(self, type_):
        self.types[name := f"%{next(self.numbers)}"] = type_
        return name

    def listed(self, values):
        return f"{', '.join(values)} : {', '.join(self.types[value] for value in values)}"

    def custom(self, text, type_):
        self.lines.append(f"{(result := self.value(type_))} = neura.{text}")
        return result

    def op(self, name, operands, type_=None, attributes=""):
        result = type_ and self.value(self.wrap(type_))
        signature = f"({', '.join(self.types[each] for each in operands)}) -> {self.types.get(result, '()')}"
        call = f'"neura.{name}"({", ".join(operands)}) {attributes} : {signature}'
        self.lines.append(f"{result} = {call}" if result else call)
        return result

    def constant(self, text, type_):
        return self.op("constant", [], type_, f"<{{value = {text}}}>")

    def number(self, held):
        return held[self.rng.choice([name for name in held if name not in ("p", "m")])]

    def compare(self, predicate, left, right):
        return self.op("icmp", [left, right], "i1", f'<{{cmpType = "{predicate}"}}>')

    def test(self, held):
        return self.compare(self.rng.choice(["slt", "eq", "ugt"]), held[self.rng.choice(VARIABLES)], self.number(held))

    def address(self, held):
        return held["p"] if self.rng.random() < 0.4 else self.op("gep", [held["p"], self.number(held)], POINTER)

    def element(self, held):
        return f"{held['m']}[{self.listed([self.number(held), self.number(held)])}] {self.types[held['m']]}"

    def statements(self, held, depth):
        for _ in range(self.rng.randint(1, 3)):
            held = self.statement(dict(held), depth)
        return held

    def statement(self, held, depth):
        rng, target, i32 = self.rng, self.rng.choice(VARIABLES), self.wrap("i32")
        match rng.randrange(0 if depth < 3 else 4, 12):
            case 0 | 1:
                return self.loop(held, depth + 1)
            case 2 | 3:
                return self.branch(self.test(held), held, lambda inner: self.statements(inner, depth + 1))
            case 4:
                held[target] = self.op("load", [self.address(held)], "i32")
            case 5:
                held[target] = self.custom(f"load_indexed {self.element(held)} : {i32}", i32)
            case 6 | 7:
                self.op("store", [self.number(held), self.address(held)])
            case 8:
                self.lines.append(f"neura.store_indexed {self.number(held)} to {self.element(held)} : {i32}")
            case 9:
                held[target] = self.op("sel", [self.test(held), self.number(held), self.number(held)], "i32")
            case 10:
                held[target] = self.number(held)
            case _:
                held[target] = self.op(rng.choice(["add", "sub", "mul"]), [self.number(held), self.number(held)], "i32")
        return held

    def loop(self, held, depth):
        counter, bound = f"i{depth}", self.rng.choice(["one", "three", "n"])

        def goes_on(inner):
            return self.compare("slt", inner[counter], self.op("and", [inner[bound], inner["three"]], "i32"))

        def body(inner):
            inner = self.statements(inner, depth)
            return inner | {counter: self.op("add", [inner[counter], inner["one"]], "i32")}

        after = self.repeat(held | {counter: held["zero"]}, goes_on, body, tests_first=self.rng.random() < 0.5)
        return {name: after[name] for name in held}


class Cfg(Nest):
    def wrap(self, type_):
        return type_

    def start(self, text, type_):
        return text.strip('"') if self.is_used_directly(text, type_) else self.constant(text, type_)

    def is_used_directly(self, text, type_):
        self.types[text.strip('"')] = type_
        return "%" in text and self.whim.random() < 0.3

    def first_load(self):
        return self.op("load", [self.constant('"%arg0"', POINTER)], "i32")

    def label(self):
        return f"^b{next(self.numbers)}"

    def edge(self, held, label):
        return f"{self.listed(list(held.values()))} to {label}"

    def enter(self, label, held):
        held = {name: self.value(self.types[value]) for name, value in held.items()}
        self.lines.append(f"{label}({', '.join(f'{value}: {self.types[value]}' for value in held.values())}):")
        return held

    def fork(self, condition, held, then, otherwise):
        self.lines.append(
            f"neura.cond_br {condition} : i1 then {self.edge(held, then)} else {self.edge(held, otherwise)}"
        )

    def branch(self, condition, held, arm):
        *arms, join = self.label(), self.label(), self.label()
        self.fork(condition, held, *arms)
        for label in arms:
            self.lines.append(f"neura.br {self.edge(arm(self.enter(label, held)), join)}")
        return self.enter(join, held)

    def repeat(self, held, goes_on, body, tests_first):
        head, inside, after = self.label(), self.label(), self.label()
        self.lines.append(f"neura.br {self.edge(held, head)}")
        held = self.enter(head, held)
        held = held if tests_first else body(held)
        self.fork(goes_on(held), held, inside if tests_first else head, after)
        if tests_first:
            self.lines.append(f"neura.br {self.edge(body(self.enter(inside, held)), head)}")
        return self.enter(after, held)

    def finish(self, held, returns):
        self.op("return", [held["a"]] * returns)


class Graph(Nest):
    def wrap(self, type_):
        return f"!neura.data<{type_}, i1>"

    def start(self, text, type_):
        if self.whim.random() < 0.5:
            return self.op("grant_once", [self.constant(text, type_)], type_)
        return self.op("grant_once", [], type_, f"<{{constant_value = {text}}}>")

    def first_load(self):
        return self.op("grant_once", [self.op("load", [self.constant('"%arg0"', POINTER)], "i32")], "i32")

    def gates(self, held, condition):
        return {
            name: self.custom(
                f"grant_predicate {self.listed([value, condition])} -> {self.types[value]}", self.types[value]
            )
            for name, value in held.items()
        }

    def phi(self, *values):
        return self.op("phi", values, self.types[values[0]].removeprefix("!neura.data<").removesuffix(", i1>"))

    def branch(self, condition, held, arm):
        then, otherwise = (arm(self.gates(held, each)) for each in (condition, self.op("not", [condition], "i1")))
        return {name: self.phi(then[name], otherwise[name]) for name in held}

    def repeat(self, held, goes_on, body, tests_first):
        reserves = {name: self.custom(f"reserve : {self.types[each]}", self.types[each]) for name, each in held.items()}
        held = {name: self.phi(reserves[name], value) for name, value in held.items()}
        held = held if tests_first else body(held)
        again = self.gates(held, condition := goes_on(held))
        for name, value in (body(again) if tests_first else again).items():
            self.lines.append(f"neura.ctrl_mov {value} -> {reserves[name]} : {self.types[value]} {self.types[value]}")
        return self.gates(held, self.op("not", [condition], "i1"))

    def finish(self, held, returns):
        if self.form == "older":
            self.op("return", [])
        else:
            self.lines += [f"neura.return_{'value' if returns else 'void'} {self.listed([held['a']])}", "neura.yield"]
