// Stepping through the descriptions that a set has of one scan.
import { byId, counted, fill, percent, say } from "../dom.js";

const HIT_IOU = 0.25;

const isMiss = ({ iou }) => iou <= HIT_IOU;

export function showDescriptions(scan) {
  const { source, descriptions: list, description } = scan;
  byId("dataset").hidden = !source;
  say(byId("truth"), ...(description ? judgement(description) : [""]));
  if (!source) return;
  const { sources } = scan.layout;
  if (`${[...byId("source").options].map(({ value }) => value)}` !== `${sources}`) {
    fill(
      byId("source"),
      sources.map((name) => new Option(name, name)),
    );
  }
  byId("source").value = source;
  byId("tally").textContent = list ? tally(list, description) : "Asking every description…";
  for (const id of ["previous", "next"]) byId(id).disabled = list?.length === 0;
  byId("next-miss").hidden = !list?.some(isMiss);
}

export function nextMiss({ descriptions: list, description }) {
  const later = list.findIndex((other, number) => number > list.indexOf(description) && isMiss(other));
  return later < 0 ? list.findIndex(isMiss) : later;
}

function tally(list, description) {
  if (!list.length) return "This file has no description of this scan.";
  const hits = list.length - list.filter(isMiss).length;
  const place = description ? `${list.indexOf(description) + 1} of ${list.length} · ` : "";
  return `${place}${counted(hits, "hit")} (${percent(hits / list.length)})`;
}

function judgement({ truth, iou }) {
  if (!truth) return ["The set lacks this description's object.", "unsure"];
  const overlap = `IoU ${iou.toFixed(2)} with the true ${truth.label}, in green.`;
  return isMiss({ iou }) ? [`Miss: ${overlap}`, "bad"] : [`Hit: ${overlap}`, "good"];
}
