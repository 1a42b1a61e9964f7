// What a worker sees in place of a task: why there is none, and their completion code.
import { byId, counted, make } from "../dom.js";

const WITHOUT_CODE = {
  quota: "",
  rooms_held: "The owner is still looking the rooms over. Your task will appear here.",
  no_work: "More may come as others work.",
};

export function showPage(id) {
  for (const page of document.querySelectorAll("main")) page.hidden = page.id !== id;
}

export function showEnding(title, text) {
  const isNew = byId("ending").hidden || byId("ending-title").textContent !== title;
  showPage("ending");
  for (const id of ["code", "hand-in", "skipped", "again"]) byId(id).hidden = true;
  byId("ending-title").textContent = title;
  byId("ending-text").textContent = text;
  if (isNew) byId("ending-title").focus();
}

export function finish(shift, { done, quota, skipped, reason, completion_code: code }) {
  const isOver = reason === "quota" || reason === "withdrawn";
  const handIn = code && shift.submit_url;
  const words = [
    reason === "withdrawn" && "This link was withdrawn.",
    done && `You finished ${counted(done, "task")}.`,
    !code && (skipped && quota ? "To finish, return to those that you skipped." : WITHOUT_CODE[reason]),
    code && (handIn ? "Hand them in to be paid." : "Enter this code on the platform that sent you."),
  ];
  showEnding(isOver || code ? "Thank you" : "Nothing to do just now", words.filter(Boolean).join(" "));
  Object.assign(byId("code"), { textContent: code, hidden: !code || Boolean(handIn) });
  Object.assign(byId("skipped"), { textContent: `Return to ${counted(skipped, "skipped task")}`, hidden: !skipped });
  byId("again").hidden = isOver;
  byId("hand-in").hidden = !handIn;
  if (!handIn) return;
  const fields = Object.entries({ assignmentId: shift.assignment, completionCode: code, tasks: done });
  const inputs = fields.map(([name, value]) => make("input", { type: "hidden", name, value }));
  byId("hand-in").replaceChildren(...inputs, byId("hand-in").querySelector("button"));
  byId("hand-in").action = shift.submit_url;
}
