"""The way into the engine for the server, the command line and the demo.

Each method is one thing that a caller may ask for. It opens the transaction itself, and returns plain values from
`views`. So no caller sees a node or a transaction, and none can forget what has to follow a commit.

There are two kinds of process, and the gateway has a form for each:

- `Gateway` is for a process in which the engine runs. Its methods are awaited, and a change wakes the workers at once.
  Each larger subject is a part with a module of its own, as in `gateway.schedules` and `gateway.notes`.
- `OperatorGateway` is for a command that does one thing and exits, with no channels and no engine. Its methods block,
  and only change rows. An engine in another process finds those changes at its next sweep.
"""

from turnkeeper.engine.conversation.options import Measure
from turnkeeper.engine.features.branching import CannotBranch
from turnkeeper.engine.gateway.browsers import Browsers, Standing
from turnkeeper.engine.gateway.conflict import Conflict
from turnkeeper.engine.gateway.live import Exchange, Gateway
from turnkeeper.engine.gateway.offline import LINK_LIFE_S, OperatorGateway
from turnkeeper.engine.gateway.pruning import Pruning
from turnkeeper.engine.gateway.schedules import ScheduleChange, ScheduleEdit
from turnkeeper.engine.inbound.histories import KeyReused
from turnkeeper.engine.views.lookup import NotFound

__all__ = [
    "LINK_LIFE_S",
    "Browsers",
    "CannotBranch",
    "Conflict",
    "Exchange",
    "Gateway",
    "KeyReused",
    "Measure",
    "NotFound",
    "OperatorGateway",
    "Pruning",
    "ScheduleChange",
    "ScheduleEdit",
    "Standing",
]
