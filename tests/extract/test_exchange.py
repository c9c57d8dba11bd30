"""Reading and writing e-graphs, and the `extract` command."""

import gzip
import json
import random
from contextlib import suppress

import pytest
from click.testing import CliRunner
from support import SCALE

from eggfold.cli.commands.extract import extract
from eggfold.extract.solvers import exchange
from eggfold.extract.solvers.choose import choose
from eggfold.extract.solvers.exchange import graph_json, read_graph
from eggfold.extract.solvers.graph import Graph, NoChoiceError, Node
from eggfold.ir.errors import InputError

SAMPLE = {
    "nodes": {
        "x": {"op": "x", "eclass": "X"},
        "two": {"op": "2", "eclass": "Two", "cost": 0.5, "children": []},
        "mul": {"op": "*", "eclass": "Résultat", "cost": 4, "children": ["x", "two"]},
        "add": {"op": "+", "eclass": "Résultat", "cost": 2, "children": ["x", "x"]},
        "gone": {"op": "<<", "eclass": "Résultat", "cost": 0, "subsumed": True},
    },
    "root_eclasses": ["Résultat"],
    "class_data": {"X": {"type": "i32"}},
}
TEXT = json.dumps(SAMPLE, ensure_ascii=False).encode()


@pytest.fixture
def write(tmp_path):
    def write(data, name="graph.json"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def one_node(fields):
    return b'{"nodes": {"a": {"op": "f", "eclass": "A", %s}}, "root_eclasses": ["A"]}' % fields


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize(("name", "pack"), [("graph.json", bytes), ("graph.json.gz", gzip.compress)])
@pytest.mark.parametrize("extractor", ["greedy", "ilp"])
def test_the_command_prints_the_names_of_the_file(write, mark, name, pack, extractor):
    result = CliRunner().invoke(extract, [str(write(pack(mark + TEXT), name)), "--extractor", extractor])
    choices = {"X": "x", "Résultat": "add"}
    assert json.loads(result.stdout) == {"cost": 3, "optimal": True, "lower_bound": 3, "choices": choices}


@pytest.mark.parametrize("seconds", ["nan", "0", "-1", "soon"])
def test_a_bad_time_limit(write, seconds):
    result = CliRunner().invoke(extract, [str(write(TEXT)), "--time-limit", seconds])
    assert result.exit_code == 2
    assert "--time-limit" in result.stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (one_node(b'"children": ["a"]'), "root class 'A' has no acyclic choice"),
        (b'{"nodes": {}, "root_eclasses": ["B"]}', "root class 'B' has no node"),
    ],
)
def test_a_root_with_no_choice_is_named(write, data, message):
    with pytest.raises(InputError, match=message):
        CliRunner().invoke(extract, [str(write(data))], catch_exceptions=False)


BAD_FILES = {
    "empty": (b"", "EOF"),
    "cut short": (TEXT[:40], "line 1 column 40"),
    "no object": (b"[]", "should be an object"),
    "no nodes": (b"{}", "nodes: Field required"),
    "no class": (b'{"nodes": {"a": {"op": "f"}}}', "nodes['a'].eclass: Field required"),
    "not UTF-8": (b"\xff{}", "can't decode byte 0xff in position 0"),
    "nan": (one_node(b'"cost": NaN'), "nodes['a'].cost: Input should be a finite number"),
    "infinite": (one_node(b'"cost": 1e999'), "nodes['a'].cost: Input should be a finite number"),
    "huge": (one_node(b'"cost": -1e308'), "nodes['a'].cost: -1e+308 is past the limit"),
    "quoted cost": (one_node(b'"cost": "1"'), "nodes['a'].cost: Input should be a valid number"),
    "dangling": (one_node(b'"children": ["b"]'), "nodes['a'].children: there is no node 'b'"),
    "numbered child": (one_node(b'"children": [1]'), "nodes['a'].children[0]: Input should be a valid string"),
    "deep": (one_node(b'"extra": ' + b"[" * 100_000), "recursion limit"),
}


@pytest.mark.parametrize(("data", "message"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file(write, data, message):
    path = write(data)
    with pytest.raises(InputError) as caught:
        read_graph(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert message in str(caught.value)


def test_what_cannot_be_read(write, tmp_path):
    packed = gzip.compress(TEXT)
    broken = [write(data, f"{n}.gz") for n, data in enumerate([TEXT, packed[:-9], packed[:10] + b"\xff" * 50])]
    for path in tmp_path, tmp_path / "absent.json", *broken:
        with pytest.raises(InputError, match="cannot read"):
            read_graph(path)


def test_the_size_limit_counts_unpacked_text(write, monkeypatch):
    monkeypatch.setattr(exchange, "MOST_CHARACTERS", 1_000)
    with pytest.raises(InputError, match="limit of 1,000 characters"):
        read_graph(write(gzip.compress(TEXT + b" " * 1_000), "graph.json.gz"))


def is_answered(path, extractor):
    try:
        graph = read_graph(path).graph
    except InputError as error:
        assert path.name in str(error)
        return False
    with suppress(NoChoiceError):
        assert choose(graph, extractor, 10).choices.keys() >= set(graph.roots)
    return True


def test_damaged_bytes_give_an_answer_or_a_message(write):
    rng, outcomes = random.Random(0), set()
    for _ in range(500 * SCALE):
        name, whole = rng.choice([("graph.json", TEXT), ("graph.json.gz", gzip.compress(TEXT, mtime=0))])
        data, at = bytearray(whole), rng.randrange(len(whole))
        data[at : at + rng.randint(0, 4)] = rng.randbytes(rng.randint(0, 2))
        outcomes.add(is_answered(write(data, name), "greedy"))
    assert outcomes == {True, False}


def test_odd_values_give_an_answer_or_a_message(write):
    rng, outcomes = random.Random(0), set()
    values = [None, True, -1, 1e300, 10**400, float("nan"), "", "X", "\ud800", [], ["add"], ["mul", "x"], [[]], {}]
    for _ in range(500 * SCALE):
        file = json.loads(TEXT)
        for record in rng.choices([file, file["nodes"], *file["nodes"].values()], k=rng.randint(1, 2)):
            record[rng.choice(list(record))] = rng.choice(values)
        outcomes.add(is_answered(write(json.dumps(file).encode()), rng.choice(["greedy", "ilp", "tree"])))
    assert outcomes == {True, False}


def test_what_is_written_reads_back(write):
    graph = Graph([Node('"é"\n', 0, (), -0.1), Node("f", 1, (0, 0), 2), Node("g", 1, (1,), 0)], [1], 2)
    assert read_graph(write(graph_json(graph).encode())).graph == graph


def test_users_of_an_empty_class_are_left_out(write):
    nodes = [Node("root", 0, (1,), 1), Node("user", 1, (2, 2), 1), Node("leaf", 0, (), 1)]
    named = read_graph(write(graph_json(Graph(nodes, [0, 1], 3)).encode()))
    assert (named.node_names, named.class_names) == (["2"], ["0", "1"])
