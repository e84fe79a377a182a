"""Builds one turn's advice from the advisers' proposals, and states which rule ordered them."""

import secrets
from collections.abc import Mapping

from maproom.common.errors import InvalidArgumentError
from maproom.decision.advice.adviser_client import AdviserSelection, Consultation
from maproom.decision.exercise.order_parser import OrderParser
from maproom.decision.exercise.plan_source import PlanSource
from maproom.orders import find_differing_units
from maproom.v1.advice_pb2 import Advice, Proposal


class UnusableProposalError(Exception):
    """A proposal is missing, illegal or failed. The message is a clause for the commander."""


def build_advice(parser: OrderParser, consultation: Consultation) -> Advice:
    """Return an option for each usable proposal, the recommended one first, or else a hold."""
    question = consultation.question
    standing_orders = question.standing_orders
    advice = Advice(turn=question.turn, side=question.side, ranking=consultation.ranking)
    if consultation.ranking is None:
        advice.warnings.append("The threat ranking did not come in time.")
    usable = {}
    for adviser in consultation.advisers:
        try:
            validate_proposal(parser, consultation.proposals.get(adviser))
        except UnusableProposalError as error:
            advice.warnings.append(f"The {adviser}'s advice is missing: {error}.")
        else:
            usable[adviser] = consultation.proposals[adviser]
            if standing_orders and adviser != question.script:  # the expert has planned around them
                orders, _ = parser.enforce_orders(usable[adviser].orders, standing_orders)
                usable[adviser].ClearField("orders")
                usable[adviser].orders.extend(orders)
    recommended, advice.why = _select_adviser(usable, consultation.selection)
    advice.prepared = consultation.selection.is_prepared
    if "model" in usable and consultation.selection.trial:
        usable["model"].trial.CopyFrom(consultation.selection.trial)
    advice.proposals.extend(usable.values())
    for adviser in sorted(usable, key=lambda adviser: adviser != recommended):
        plan_id = generate_plan_id(question.turn)
        advice.options.add(
            id=plan_id,
            source=adviser,
            orders=usable[adviser].orders,
            standing_orders=standing_orders,
        )
    if not usable:
        advice.options.append(parser.build_hold_plan(standing_orders))
        advice.options[0].id = generate_plan_id(question.turn)
        if standing_orders:
            advice.why = advice.why.replace("every unit", "every unit without a standing order")
    if len(usable) == 2:
        first, second = usable.values()
        advice.differences.extend(find_differing_units(first.orders, second.orders))
    return advice


def validate_proposal(parser: OrderParser, proposal: Proposal | None) -> None:
    """Raise UnusableProposalError unless `proposal` arrived, with legal orders and no failure."""
    if proposal is None:
        raise UnusableProposalError("it did not answer in time")
    try:
        parser.parse_orders(proposal.orders)
    except InvalidArgumentError as error:
        raise UnusableProposalError(f"its orders are illegal, as {error}") from error
    if proposal.failure:
        raise UnusableProposalError(proposal.failure)


def generate_plan_id(turn: int) -> str:
    return f"{turn}-{secrets.token_hex(6)}"


def _select_adviser(usable: Mapping[str, Proposal], selection: AdviserSelection) -> tuple[str, str]:
    """Return the adviser to recommend, and the reason."""
    if selection.model_reason and "model" in usable:
        return "model", selection.model_reason
    if "expert" in usable:
        prefix = "The recommended model gave no advice. " if selection.model_reason else ""
        return "expert", prefix + selection.expert_reason
    if usable:
        return "model", "Only the model gave advice."
    return PlanSource.NONE, "No adviser answered, so every unit holds. You can still give orders."
