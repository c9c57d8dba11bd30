"""Terms for the skeleton ops that rules name. Each result keeps its own encoding, and is joined to such a term."""

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.memory import Memory
from eggfold.engine.encode.pure import PureOps
from eggfold.engine.encode.terms import UNION
from eggfold.ir.analysis.effects import MEMORY
from eggfold.ir.analysis.speculation import is_speculatable
from eggfold.ir.model import Op, inputs_of, walk
from eggfold.ir.tables import Effect
from eggfold.rules.language.skeleton import EXTENDED, RESULT, as_term, has_epoch, has_terms
from eggfold.rules.language.vocabulary import Signature


class SkeletonTerms:
    def __init__(self, encoding: Encoding, pure: PureOps) -> None:
        self.encoding, self.terms, self.constants, self.pure = encoding, encoding.terms, encoding.constants, pure
        self.names = {name for name, _ in pure.signatures}
        self.has_reads = any(encoding.program.tables[name].effect is Effect.READS for name in self.names)

    def add(self, op: Op, memory: Memory) -> None:
        """Equates the op's results with terms that rules can match, if a rule names it.
        Call it once the op is encoded."""
        encoding = self.encoding
        if self.has_reads:
            encoding.epochs[op] = memory.read(MEMORY).epoch
        if op.name not in self.names or not has_terms(op) or not (op in encoding.pure or op.effect is Effect.UNIQUE):
            return
        for position, result in enumerate(op.results):
            if found := self.term(as_term(result), op):
                if len(op.results) > 1 and not op.regions:
                    found = self.result(op, position, found[1])
                if found:
                    encoding.matched[result] = found
                    self.terms.fact(UNION, encoding.handle(result), found[1])
        if op.regions:
            self.guard_arms(op)

    def term(self, view: Op, op: Op) -> tuple[Signature, int] | None:
        operands = list(map(self.encoding.handle, view.operands))
        if has_epoch(op.traits):
            operands.append(self.encoding.epochs[op] if op.effect is Effect.READS else self.terms.leaf())
        signature, constructor = self.pure.signatures.get((op.name, len(operands)), (None, ""))
        if not signature or (values := self.pure.vocabulary.values(view, signature)) is None:
            return None
        attributes = map(self.constants.attribute, map(op.attributes.get, signature.attributes), values)
        self.pure.tell_types(view.operands)
        type_ = self.constants.type(view.results[0].type)
        return signature, self.terms.node(constructor, type_, *operands, *attributes)

    def result(self, op: Op, position: int, whole: int) -> tuple[Signature, int] | None:
        signature, constructor = self.pure.signatures.get((RESULT, 1), (None, ""))
        types = 0 if op.name in EXTENDED else self.terms.number(tuple(result.type for result in op.results))
        type_ = self.constants.type(op.results[position].type)
        return (signature, self.terms.node(constructor, type_, whole, position, types)) if signature else None

    def guard_arms(self, choice: Op) -> None:
        """Notes the ops in it that may trap, and those that use them."""
        guarded = self.encoding.guarded
        for op in walk(choice)[1:]:
            if op.results and (not is_speculatable(op) or any(value.op in guarded for value in inputs_of(op))):
                guarded.add(op)
