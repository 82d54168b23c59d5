// The side panel: are the predictions good, right now?

import { $, count, dateAndTime, duration, element, metres, percent, row, term, words } from "./text.js";

const TREND_POINTS = 120;
const HEADLINE_STEPS = 3;
const MIN_CASES = 20;

export class Scoreboard {
  trend = [];
  /** Recent [browser time, summary], for rates. */
  readings = [];

  constructor() {
    $("#motion").addEventListener("change", () => this.showErrors());
  }

  show(summary) {
    this.summary = summary;
    this.readings = [...this.readings.slice(-9), [performance.now(), summary]];
    const moving = summary.recent_errors.positions.filter(({ motion }) => motion === "moving");
    const headline = moving.find((r) => r.lead_s >= HEADLINE_STEPS * summary.step_s) ?? moving[0];
    this.showState();
    this.showVerdict(headline);
    this.showWarnings();
    this.showErrors();
    this.showTrend(headline);
    this.showTrips();
  }

  showLost() {
    Object.assign($("#connection"), { textContent: "Monitor not reachable", className: "bad" });
  }

  /** How fast a count has grown over the last few seconds. */
  perSecond(countOf) {
    const [[fromMs, from], [toMs, to]] = [this.readings[0], this.readings.at(-1)];
    return Math.max(((countOf(to) - countOf(from)) * 1000) / (toMs - fromMs) || 0, 0);
  }

  showState() {
    const { lag, model, time, vehicles, pings, predictions, destinations } = this.summary;
    const [textContent, className] =
      lag === null ? ["No contact with Kafka", "bad"] : vehicles.predicted ? ["Live", "good"] : ["No pings", ""];
    Object.assign($("#connection"), { textContent, className });
    $("#serving").textContent = time ? `${model} · ${dateAndTime(time)}` : "";
    const tiles = {
      "Vehicles": vehicles.predicted,
      "Silent": vehicles.silent,
      "Pings a second": this.perSecond((summary) => summary.pings.accepted),
      "Predictions": predictions,
      "Destinations": destinations,
      "Rejected pings": sum(pings.rejected),
    };
    $("#counts").replaceChildren(
      ...Object.entries(tiles).map(([name, n]) => element("div", "", ...term(name, count(n)))),
    );
  }

  showVerdict(headline) {
    const [className, title, detail] = verdictOf(this.summary, headline);
    $("#verdict").className = className;
    $("#verdict").replaceChildren(element("strong", "", title), detail);
  }

  showWarnings() {
    const { vehicles, pings, fallbacks } = this.summary;
    const rejected = this.perSecond((summary) => sum(summary.pings.rejected));
    const rejectedShare = rejected / (rejected + this.perSecond((s) => s.pings.accepted));
    const fallbackShare = this.perSecond((s) => sum(s.fallbacks)) / this.perSecond((s) => s.predictions);
    const warnings = [
      vehicles.split && `${count(vehicles.split)} vehicles span partitions: key pings by vehicle.`,
      rejectedShare > 0.1 && `${percent(rejectedShare)} of pings are rejected (${commonest(pings.rejected)}).`,
      fallbackShare > 0.1 && `${percent(fallbackShare)} fall back to dead reckoning (${commonest(fallbacks)}).`,
    ];
    $("#warnings").replaceChildren(...warnings.filter(Boolean).map((text) => element("li", "", text)));
  }

  showErrors() {
    const rows = this.summary?.recent_errors.positions.filter((r) => r.motion === $("#motion").value) ?? [];
    const longestM = Math.max(1, ...rows.flatMap((r) => [r.error_m, r.dead_reckoning_m]));
    const bar = (className, errorM) => {
      const made = element("div", `bar ${className}`, element("span", "", metres(errorM)));
      made.style.width = `${(100 * errorM) / longestM}%`;
      return made;
    };
    const bars = (r) => element("div", "", bar("model", r.error_m), bar("baseline", r.dead_reckoning_m));
    $("#errors").replaceChildren(
      row("th", ["Ahead", "", "In radius"]),
      ...rows.map((r) => row("td", [duration(r.lead_s), bars(r), percent(r.coverage)])),
    );
  }

  showTrend(headline) {
    if (!headline) return;
    this.trend = [...this.trend.slice(1 - TREND_POINTS), headline];
    const topM = 1.1 * Math.max(1, ...this.trend.flatMap((r) => [r.error_m, r.dead_reckoning_m]));
    const { width, height } = $("#trend").viewBox.baseVal;
    const x = (index) => (width * index) / Math.max(this.trend.length - 1, 1);
    for (const [line, field] of [["model", "error_m"], ["baseline", "dead_reckoning_m"]]) {
      const points = this.trend.map((r, index) => [x(index), height * (1 - r[field] / topM)]);
      $(`#trend .${line}`).setAttribute("points", points.join(" "));
    }
    $("#trend-title").textContent = `Error ${duration(headline.lead_s)} ahead, as it runs`;
  }

  showTrips() {
    const rows = this.summary.recent_errors.destinations;
    $("#trips").hidden = !rows.length;
    $("#trip-errors").replaceChildren(
      row("th", ["Into trip", "Place", "Staying put", "Arrival", "In range"]),
      ...rows.map((r) =>
        row("td", [
          `${r.elapsed_s / 60} min`,
          metres(r.error_m),
          metres(r.stay_put_m),
          `${(r.arrival_error_s / 60).toFixed(1)} min`,
          percent(r.coverage),
        ]),
      ),
    );
  }
}

function verdictOf(summary, headline) {
  if (!summary.predictions) return ["", "Waiting", "No ping has been predicted yet."];
  if (!(headline?.cases >= MIN_CASES)) {
    return ["", "Scoring", "Too few predictions of moving vehicles have come due lately."];
  }
  const { error_m: errorM, dead_reckoning_m: baselineM, lead_s: leadS } = headline;
  const where = `${duration(leadS)} ahead, for moving vehicles.`;
  if (summary.model === "dead-reckoning") {
    return ["", `${metres(errorM)} off`, `${where} This is dead reckoning; a trained model should do better.`];
  }
  const gain = 1 - errorM / baselineM;
  const detail = `than dead reckoning: ${metres(errorM)} against ${metres(baselineM)}, ${where}`;
  if (!(Math.abs(gain) >= 0.005)) return ["", "No better", detail];
  return gain > 0
    ? ["good", `${percent(gain)} less error`, detail]
    : ["bad", `${percent(-gain)} more error`, detail];
}

const sum = (counts) => Object.values(counts).reduce((total, n) => total + n, 0);
const commonest = (counts) => `mostly ${words(Object.entries(counts).sort((a, b) => b[1] - a[1])[0][0])}`;
