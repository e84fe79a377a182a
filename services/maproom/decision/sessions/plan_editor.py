"""Works out the orders and the standing orders of an edited plan."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError, UnavailableError
from maproom.decision.advice.continuation import get_doctrine
from maproom.decision.sessions import edits
from maproom.decision.sessions.saved_items import expand_groups
from maproom.decision.sessions.session import Session
from maproom.games.standing_orders import merge_standing_orders
from maproom.games.unit_actions import create_action_menu, format_unit_names
from maproom.orders import find_differing_units, get_unit_order
from maproom.runtime.rpc import translate_rpc_errors
from maproom.v1 import decision_pb2 as api
from maproom.v1.advice_pb2 import Constraints, Recommendation, StandingOrder
from maproom.v1.expert_pb2 import ConsultRequest
from maproom.v1.game_pb2 import Order

ADVICE_HIDDEN_ERROR = "this side decides first, so enter a plan of your own before that"
_EXPERT_TIMEOUT_S = 10.0


@dataclass
class _Changes:
    """What a request asks for."""

    orders: list[Order] = field(default_factory=list)
    given: list[StandingOrder] = field(default_factory=list)
    cancelled: list[StandingOrder] = field(default_factory=list)


class PlanEditor:
    """Makes one edit of an open `plan`. It keeps that plan's turn, even if the turn closes."""

    def __init__(self, session: Session, side: str, plan: Recommendation) -> None:
        exercise = session.exercise
        self._expert = session.dependencies.expert
        self._side_state = exercise.side_states[side]
        self._situation = exercise.get_situation(side)
        self._parser = exercise.get_order_parser(side)
        self._presenter = exercise.game.presenter
        self._plan = plan
        self._revision = Recommendation()

    async def build_revision(self, request: api.EditPlanRequest) -> Recommendation:
        """Return the edited plan's content, without an id or a source. Call it once."""
        plan = self._plan
        revision = self._revision
        changes = self._parse_request(request)
        revision.standing_orders.extend(
            merge_standing_orders(plan.standing_orders, changes.given, changes.cancelled)
        )
        requested = request.constraints if request.HasField("constraints") else plan.constraints
        has_constraints = requested.pinned or requested.forbidden or plan.HasField("constraints")
        forbidden = sorted(set(requested.forbidden))
        own_orders = self._list_own_orders(changes, forbidden)
        if has_constraints:
            pinned = {*requested.pinned, *(order.unit for order in changes.orders)}
            for order in changes.given:
                if order.unit in own_orders:
                    pinned.add(order.unit)
                else:
                    pinned.discard(order.unit)
            constraints = Constraints(pinned=sorted(pinned), forbidden=forbidden)
            if constraints != Constraints():
                revision.constraints.CopyFrom(constraints)
            orders = self._parser.merge_orders(plan.orders, list(own_orders.values()))
            orders = await self._consult_expert(orders, pinned | own_orders.keys())
        elif changes.given or changes.cancelled:
            orders = await self._apply_standing_orders(changes, own_orders)
        else:
            orders = self._parser.merge_orders(plan.orders, changes.orders)
            if plan.standing_orders:
                own_orders = self._drop_unchanged_orders(own_orders, orders)
        revision.orders.extend(orders)
        if plan.standing_orders or revision.standing_orders:
            revision.edited_units.extend(sorted(own_orders))
        return revision

    def _parse_request(self, request: api.EditPlanRequest) -> _Changes:
        parser = self._parser
        if request.HasField("click") or request.HasField("action"):
            parser.parse_orders(self._plan.orders)  # validates, if the plan comes from a record
        if not request.HasField("action"):
            orders = list(request.orders)
            if request.HasField("click"):
                orders.append(
                    edits.build_click_order(self._presenter, parser.view, self._plan, request.click)
                )
            if len({order.unit for order in orders}) < len(orders):
                parser.parse_orders(orders)  # raises, and names the unit that has two
            return _Changes([self._presenter.clear_unused_fields(order) for order in orders])
        if request.orders or request.HasField("click") or request.HasField("constraints"):
            raise InvalidArgumentError("action: give it without `orders`, `click` or `constraints`")
        menu = create_action_menu(parser.game, parser.view, self._plan)
        resolved = menu.resolve_action(expand_groups(self._side_state.planning, request.action))
        names = format_unit_names([menu.get_unit_name(unit_id) for unit_id in resolved.unit_ids])
        self._revision.change = f"{resolved.label}: {names}"
        self._revision.omissions.extend(
            f"{clause}." for _, clause in sorted(resolved.omissions.items())
        )
        return _Changes(resolved.orders, resolved.standing_orders, resolved.cancelled_orders)

    def _find_earlier_edits(self) -> dict[int, Order]:
        return edits.find_edited_orders(self._presenter, self._side_state.options, self._plan)

    def _list_own_orders(self, changes: _Changes, forbidden: Collection[int]) -> dict[int, Order]:
        """Return the commander's orders for this turn, by unit id. The latest word counts."""
        own_orders = {
            unit_id: edits.withhold_fire(self._presenter, order, forbidden)
            for unit_id, order in self._find_earlier_edits().items()
        }
        if overruling := [order for order in changes.given if order.unit in own_orders]:
            orders = self._parser.merge_orders(self._plan.orders, list(own_orders.values()))
            orders, replaced_ids = self._parser.enforce_orders(orders, overruling)
            for unit_id in {order.unit for order in overruling}:
                own_orders[unit_id] = get_unit_order(orders, unit_id)
                if unit_id in replaced_ids:
                    del own_orders[unit_id]
        return own_orders | {order.unit: order for order in changes.orders}

    def _drop_unchanged_orders(
        self, own_orders: dict[int, Order], orders: Sequence[Order]
    ) -> dict[int, Order]:
        """An order that repeats the plan's is no edit, as in a plan without standing orders."""
        edited_ids = {*self._find_earlier_edits(), *find_differing_units(self._plan.orders, orders)}
        return {unit_id: order for unit_id, order in own_orders.items() if unit_id in edited_ids}

    async def _apply_standing_orders(
        self, changes: _Changes, own_orders: dict[int, Order]
    ) -> list[Order]:
        """Return the plan's orders under its new standing orders.

        The expert plans its own plan anew. In any other, it plans only the units that are released.
        """
        released_ids = {order.unit for order in changes.cancelled} - own_orders.keys()
        holds = [Order(unit=unit_id, action="hold") for unit_id in released_ids]
        orders = self._parser.merge_orders(self._plan.orders, [*own_orders.values(), *holds])
        standing_orders = self._revision.standing_orders
        orders, _ = self._parser.enforce_orders(orders, standing_orders, own_orders.keys())
        origin = edits.find_origin(self._side_state.options, self._plan)
        is_expert_plan = origin.source == "expert"
        if self._side_state.hides_advice or not (is_expert_plan or (released_ids and origin.id)):
            return orders
        unit_ids = {order.unit for order in orders}
        fixed_ids = own_orders.keys() if is_expert_plan else unit_ids - released_ids
        try:
            return await self._consult_expert(orders, fixed_ids)
        except UnavailableError:
            self._revision.omissions.append("The expert is down, and did not plan around this.")
            return orders

    async def _consult_expert(self, orders: list[Order], fixed_ids: Collection[int]) -> list[Order]:
        """Keep the `orders` of the units in `fixed_ids`, and let the expert plan the others."""
        if self._side_state.hides_advice:
            raise FailedPreconditionError(ADVICE_HIDDEN_ERROR)
        fixed_orders = {order.unit: order for order in orders if order.unit in fixed_ids}
        if unknown_ids := set(fixed_ids) - fixed_orders.keys():
            raise InvalidArgumentError(
                f"pinned: there is no living unit {min(unknown_ids)} on this side"
            )
        request = ConsultRequest(
            situation=self._situation,
            pinned=fixed_orders.values(),
            forbidden=self._revision.constraints.forbidden,
            doctrine=get_doctrine(self._side_state.advice),
            standing_orders=self._revision.standing_orders,
        )
        async with translate_rpc_errors("expert"):
            response = await self._expert.Consult(request, timeout=_EXPERT_TIMEOUT_S)
        orders = [fixed_orders.get(order.unit, order) for order in response.proposal.orders]
        self._parser.parse_orders(orders)  # validates
        return orders
