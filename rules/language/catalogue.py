"""The built-in rule files, and the names by which a user adds or disables rules."""

from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from eggfold.ir.errors import InputError, suggestion
from eggfold.ir.files import read_text
from eggfold.rules.language.loader import parse_rules
from eggfold.rules.language.rule import Rule, RuleFile
from eggfold.rules.language.syntax import Form

FOLDER = Path(__file__).parents[1]
ALGEBRA = "tensor"
BY_NAME_ONLY = ("tensor/wide.egg",)  # its folder does not turn it on, since some back ends lack `f64`


@cache
def _built_in(path: Path) -> RuleFile:
    return parse_rules(read_text(path), path.relative_to(FOLDER).as_posix().removeprefix("optional/"), built_in=True)


def core() -> RuleFile:
    return _built_in(FOLDER / "core.egg")


def facts_file() -> RuleFile:
    return _built_in(FOLDER / "facts.egg")


@cache
def files_in(*folders: str) -> list[RuleFile]:
    paths = (path for folder in folders for path in sorted((FOLDER / folder).glob("*.egg")))
    return [_built_in(path) for path in paths if path != FOLDER / "core.egg"]


def default_files() -> list[RuleFile]:
    return files_in(".", "stablehlo")


def optional_files() -> list[RuleFile]:
    return files_in("optional", ALGEBRA, *dialect_folders())


@cache
def dialect_folders() -> list[str]:
    """The folders named after a dialect, whose rules lead from the tensor algebra to that dialect's ops."""
    folders = {path.parent.name for path in FOLDER.glob("*/*.egg")}
    return sorted(folders - {"optional", "stablehlo", ALGEBRA})


def dialect_of(rule: Rule) -> str | None:
    """The dialect that a program must have for this rule of ours to run."""
    return folder if (folder := rule.file.partition("/")[0]) in dialect_folders() else None


def named_files(name: str | Path) -> list[RuleFile]:
    """A user's file or, where there is none of that name, an optional file or a folder of ours."""
    ours = [] if Path(name).is_file() else our_files(str(name))
    return ours or [parse_rules(read_text(Path(name)), str(name))]


def our_files(name: str) -> list[RuleFile]:
    """The optional file of this name, or those of this folder."""
    files = (*files_in("stablehlo"), *optional_files())
    folders = (name, *(dialect_folders() if name == ALGEBRA else ()))
    inside = [each for each in files if each.folder in folders and each.name not in BY_NAME_ONLY]
    return [each for each in files if name in (each.name, each.name.removesuffix(".egg")) or each in inside]


@cache
def declared_in(*files: RuleFile) -> dict[str, Form]:
    return {str(each[1]): each for file in files for each in file.declarations}


def helper_term(name: str) -> Form | None:
    """The declaration of a term of ours that has the fields of an op, but is never written."""
    found = declared_in(*default_files(), *optional_files()).get(name) if name[:1].isupper() else None
    return found if found and is_helper(found) else None


def is_helper(declaration: Form) -> bool:
    match declaration:
        case ("constructor", name, ("Type", *_), "Value"):
            return name not in ("Int", "Float", "Const")
    return False


def select(files: Sequence[RuleFile], disabled: Collection[str], known: Sequence[RuleFile]) -> tuple[Rule, ...]:
    def names(rule: Rule) -> set[str]:
        folder = [rule.topic.split("/")[0]] if rule.built_in else [Path(rule.file).name]
        return {rule.name, rule.full_name, rule.topic, rule.file, f"rules/{rule.file}", *folder}

    if disabled:
        offered = {name for file in (*files, *known) for rule in file.rules for name in names(rule)}
        for name in disabled:
            if name not in offered:
                raise InputError(f"error: no rule or rule file is named '{name}'{suggestion(name, offered)}")
    return tuple(rule for file in files for rule in file.rules if not disabled or names(rule).isdisjoint(disabled))
