"""The options of a run, as a caller gives them."""

from pydantic import BaseModel, ConfigDict

from eggfold.settings import OptionFields


class Options(OptionFields, BaseModel):
    """Each field is the option of `eggfold opt` with the same name."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
