"""Context fuzzy geographically weighted clustering (Son et al. 2011), reconstructed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Integers
from ..data.observations import Observations
from ..engine.loop import Loop
from ..engine.rows import Block
from ..engine.steps import Fit
from ..errors import DataError
from ..options import Field, Settings
from ..results.columns import FOCUS
from .fgwc import FGWC

CONTEXT = Field(
    name="context",
    label="Context field",
    help="The clusters describe the features that are high in this field; the lowest has no say.",
    required=True,
    basic=True,
)


class CFGWC(FGWC):
    id = "cfgwc"
    title = "Context FGWC (CFGWC)"
    when_to_use = "FGWC with a focus, such as the types of area among those with high unemployment."
    own_options = (CONTEXT, *FGWC.own_options)
    extra_fields = (*FGWC.extra_fields, FOCUS)

    def __init__(self, data: Observations, settings: Settings) -> None:
        super().__init__(data, settings)
        context = self.given["context"]
        if (focused := int((context > context.min()).sum())) < settings["k"]:
            raise DataError(
                f"The context field '{settings['context']}' is above its lowest value in only "
                f"{data.table.rows.count(focused)}, too few for {settings['k']} clusters."
            )
        self._focus: Floats = (context - context.min()) / np.ptp(context)

    def row_weights(self, m: float) -> Floats:
        return self._focus**m

    def without_geography(self, fit: Fit, loop: Loop, easing: float) -> Fit:
        if self.is_sample(loop):
            return fit
        focused = replace(loop.rows, weights=self.row_weights(fit.steps.m))
        return replace(loop, rows=focused).go_on(fit, fit.steps)

    def extras(
        self, fit: Fit, block: Block, memberships: Floats, labels: Integers
    ) -> Sequence[Floats]:
        return (*super().extras(fit, block, memberships, labels), self._focus[block.span])
