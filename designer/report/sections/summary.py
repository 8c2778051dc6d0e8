"""The first page: the verdict, the six figures against their budgets, and the chief risks."""

from dataclasses import replace
from math import ceil

from designer.model import quantities, units
from designer.model.quantities import Cell, Tone
from designer.model.units import collective_title
from designer.present import prose
from designer.present.document import (
    Banner,
    Block,
    Card,
    Cards,
    Figures,
    Heading,
    Paragraph,
    Point,
    Points,
)
from designer.report.sections.cost import capital_chart
from designer.report.sections.power import power_chart
from designer.report.sections.risks import chief_risks
from designer.report.subject import Subject
from designer.rules.budgets import Status, Verdict

_STANDINGS: dict[Status, tuple[str, Tone]] = {
    "met": ("Met", "good"),
    "broken": ("Broken", "error"),
    "unproved": ("Unproved", "error"),
    "skipped": ("Not judged", "muted"),
}
_LONGEST_DESCRIPTION, _LONGEST_ID = 320, 40
_BARS, _LINE, _SPARE_LINES = 4, 105, 17


def summary(subject: Subject) -> list[Block]:
    """Return what fits on the first page."""
    solution = subject.solution
    description = prose.shortened(subject.design.description, _LONGEST_DESCRIPTION)
    blocks: list[Block] = [Banner(verdict_of(subject))]
    blocks += [Paragraph(description)] if description else []
    blocks += [Heading("The figures against their budgets"), Cards(_cards(subject))]
    blocks += [Paragraph(text)] if (text := _in_use(subject)) else []
    if risks := chief_risks(subject):
        blocks += [Heading("Chief risks"), Points(risks)]
    charts = capital_chart(solution.cost, _BARS) + power_chart(solution.power, _BARS)
    # Charts fill the page only where the verdict and the risks leave room.
    lines = sum(ceil(len(risk.title + risk.text) / _LINE) + 1 for risk in risks)
    if charts and lines + len(subject.verdicts) // 3 + len(description) // _LINE <= _SPARE_LINES:
        blocks.append(Figures(charts))
    return blocks


def verdict_of(subject: Subject) -> Point:
    """Say whether the design passes, as `check` would, and what that rests on."""
    findings = subject.solution.findings
    errors = sum(finding.fails for finding in findings)
    warnings = sum(f.severity == "warning" and f.waived is None for f in findings)
    waived = sum(finding.waived is not None for finding in findings)
    counts = [units.counted(errors, "error"), units.counted(warnings, "warning")]
    counts += [units.counted(waived, "waived finding")] * bool(waived)
    text = f"The checks found {units.listed(counts)}.".replace(" 0 ", " no ")
    text += f" {_budget_sentence(subject)}"
    if errors:
        return Point("Fails review.", f"{text} Fix or waive each error before ordering.", "error")
    if not subject.solution.counts.gpu:
        return Point("Nothing to review.", f"The design has no working GPU. {text}", "warning")
    if warnings or waived:
        return Point("Passes, with reservations.", text, "warning")
    return Point("Passes every check.", text, "good")


def _budget_sentence(subject: Subject) -> str:
    verdicts = subject.verdicts
    if not verdicts:
        return "No budget is set on the six figures, so none is judged against a target."
    met = sum(verdict.status == "met" for verdict in verdicts)
    missed = [v.title.lower() + " (waived)" * subject.is_waived(v) for v in verdicts if v.fails]
    sentence = f"It meets {met} of its {units.counted(len(verdicts), 'budget')}"
    return f"{sentence}, and misses {units.listed(missed)}." if missed else f"{sentence}."


def _cards(subject: Subject) -> list[Card]:
    solution = subject.solution
    cut, path, power = solution.bisection, solution.latency, solution.power
    thermal, cost, gpus = solution.thermal, solution.cost, solution.counts.gpu

    def card(title: str, budget: str, figure: Cell) -> Card:
        own = [_against_budget(subject, v) for v in subject.verdicts if v.budget == budget]
        return Card(title, figure, own or [Cell("No budget set", tone="muted")])

    no_pair = "Needs two GPUs" if gpus < 2 else "Some GPUs have no path between them"
    proof = "proved exact" if cut.exact else f"at least {units.bandwidth_text(cut.lower_GBps)}"
    cut_note = f"One way, {cut.tier} tier, {proof}" if cut.GBps else no_pair
    path_note = f"Hardware only, {units.counted(path.hops, 'hop')}" if path.hops else no_pair
    lanes = f"{power.lane_w / power.wall_w:.1%} of wall power" if power.wall_w else ""
    facility = f"At peak; {units.power_text(power.facility_w)} with cooling"
    hottest = prose.shortened(thermal.hottest or "", _LONGEST_ID)
    each = f"{units.money_text(cost.capex_usd / gpus)} a GPU" if gpus else ""
    return [
        card(
            "Bisection bandwidth",
            "min_bisection_GBps",
            quantities.bandwidth(cut.GBps, cut.estimated, cut_note),
        ),
        card(
            "Worst-case latency",
            "max_latency_ns",
            quantities.latency(path.worst_ns, path.estimated, path_note),
        ),
        card(
            "Lane power", "max_lane_power_w", quantities.watts(power.lane_w, power.estimated, lanes)
        ),
        card(
            "Wall power", "max_power_w", quantities.watts(power.wall_w, power.estimated, facility)
        ),
        card(
            "Hottest chip",
            "max_temperature_c",
            quantities.celsius(thermal.hottest_c, thermal.estimated, hottest),
        ),
        card(
            "Capital cost",
            "max_cost_usd",
            quantities.dollars(cost.capex_usd, cost.estimated, each),
        ),
    ]


def standing_of(subject: Subject, verdict: Verdict) -> Cell:
    """Say in a word how a figure stands against its budget."""
    word, tone = _STANDINGS[verdict.status]
    if subject.is_waived(verdict):
        return Cell(f"{word}, but waived", tone="warning")
    return Cell(word, tone=tone)


def _against_budget(subject: Subject, verdict: Verdict) -> Cell:
    standing = standing_of(subject, verdict)
    of_tier = f"{verdict.tier} is {verdict.text(verdict.value)}, " if verdict.tier else ""
    return replace(standing, text=f"{standing.text}: {of_tier}budget {verdict.limit_text}")


def _in_use(subject: Subject) -> str:
    cost, sentences = subject.solution.cost, []
    if cost.usd_per_gpu_hour:
        sentences.append(
            f"Owning it for {units.number_text(cost.years)} years costs "
            f"about {quantities.dollars(cost.tco_usd, True).text}, or "
            f"{units.money_text(cost.usd_per_gpu_hour)} for each GPU-hour."
        )
    runs = [run for run in subject.solution.collectives if run.time_us]
    if run := max(runs, key=lambda run: run.size_bytes, default=None):
        sentences.append(
            f"{collective_title(run.collective)} of {units.size_text(run.size_bytes)} over all "
            f"GPUs is estimated to take {units.time_text(run.time_us)}, at a bus bandwidth of "
            f"{units.bandwidth_text(run.busbw_GBps)}."
        )
    return " ".join(sentences)
