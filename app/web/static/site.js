// Every page works without this. With it a form is posted in place, so that neither a refusal nor the end of a
// session loses what was typed, and Back and reload never send it again.
"use strict";

const find = (selector) => document.querySelector(selector);

function post(address, form, button) {
  const fields = new FormData(form, button);
  const isUpload = (button?.formEnctype || form.enctype) === "multipart/form-data";
  const body = isUpload ? fields : new URLSearchParams([...fields].filter(([, value]) => typeof value === "string"));
  return fetch(address, { method: "POST", body, headers: { "X-In-Place": "true" } });
}

async function send(form, button) {
  const address = new URL(button?.getAttribute("formaction") ?? form.getAttribute("action"), location);
  const response = await post(address, form, button);
  if (response.headers.has("X-Signed-Out")) return askToSignIn(() => form.requestSubmit(button));
  if (response.headers.has("Location")) {
    delete form.dataset.work;
    return location.assign(response.headers.get("Location"));
  }
  if (response.headers.has("Content-Disposition")) return save(response);

  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) return complain(form, fresh.querySelector("[role=alert] p")?.textContent ?? "That did not work.");
  const files = [...document.querySelectorAll("input[type=file]")].map((input) => input.files);
  const opened = [...document.querySelectorAll("details[open] > summary")].map((each) => each.textContent);
  find("main").replaceWith(fresh.querySelector("main"));
  document.querySelectorAll("input[type=file]").forEach((input, at) => (input.files = files[at] ?? null));
  for (const each of document.querySelectorAll("summary")) each.parentElement.open ||= opened.includes(each.textContent);
  if (!showFault()) showPart(address.hash);
}

function showPart(hash) {
  const part = find("main [autofocus]") ?? (hash && find(hash));
  part?.scrollIntoView?.({ block: "nearest" });
  part?.focus?.();
}

async function save(response) {
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download: name }).click();
  find("#fault")?.remove();
  const alerts = JSON.parse(response.headers.get("X-Alerts") ?? "[]").map((alert) => alert.message);
  if (alerts.length) complain(find(".drop"), `The file was scored, but check it. ${alerts.join(" ")}`);
}

function complain(form, text) {
  find("#fault")?.remove();
  const fault = Object.assign(document.createElement("p"), { id: "fault", className: "notice failure", role: "alert" });
  fault.textContent = text;
  (form.closest(".scroll, .heading, nav") ?? form).before(fault);
  fault.scrollIntoView({ block: "center" });
}

// A refusal goes beside the control that can mend it.
function showFault() {
  const fault = find("#fault") ?? find("main [role=alert]");
  const [control] = document.getElementsByName(fault?.dataset.at ?? "");
  if (control) {
    const row = control.closest("tr");
    if (row) {
      const cell = row.parentElement.insertRow(row.sectionRowIndex + 1).insertCell();
      Object.assign(cell, { colSpan: row.cells.length }).append(fault);
    } else {
      control.closest("fieldset.ticks, label").after(fault);
    }
    if (control.closest("details")) control.closest("details").open = true;
    control.setAttribute("aria-invalid", "true");
    control.setAttribute("aria-describedby", "fault");
    control.focus({ preventScroll: true });
  }
  fault?.scrollIntoView({ block: "center" });
  return fault;
}

function askToSignIn(then) {
  const dialog = find("#signed-out");
  dialog.querySelector("form").onsubmit = async (event) => {
    event.preventDefault();
    const key = event.target.elements.key;
    if (key.value && !(await post("/sign-in", event.target)).headers.has("Location")) {
      dialog.querySelector("[role=status]").textContent = "This key is unknown, or has been revoked.";
      return;
    }
    key.value = "";
    dialog.close();
    then();
  };
  dialog.showModal();
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (form.method !== "post" || event.defaultPrevented || "leaves" in form.dataset) return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const label = button?.textContent;
  form.ariaBusy = "true";
  if (button && form.dataset.busy) button.textContent = form.dataset.busy;
  await send(form, button).catch(() => complain(form, "The server is not answering. Nothing here is lost, so try again."));
  form.ariaBusy = null;
  if (button) button.textContent = label;
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    const zone = event.target.closest?.(".drop");
    if (!zone) return;
    event.preventDefault();
    zone.classList.toggle("over", type === "dragover");
    if (type !== "drop") return;
    const input = zone.querySelector("input");
    input.files = event.dataTransfer.files;
    input.form.requestSubmit(zone.parentElement.querySelector("button"));
  });
}

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-back]")) history.back();
  if (event.target.matches("[data-discards]")) delete event.target.closest("form").dataset.work;
  // By the second click of a double one, another question may stand under the pointer.
  if (event.detail > 1 && event.target.matches(".question button")) event.preventDefault();
});

// A patient's values are not put in the browser's storage, so all that can be done for them is to ask before leaving.
window.addEventListener("beforeunload", (event) => find("[data-work=unsaved]") && event.preventDefault());

// A result must not stand beside values that it was not made from.
document.addEventListener("input", (event) => {
  if (event.target.closest(".answers")) find(".answered")?.classList.add("stale");
  if (event.target.type !== "file") event.target.closest("[data-work]")?.setAttribute("data-work", "unsaved");
});

async function followJob() {
  const note = find("#job-note");
  const usual = note.textContent;
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1500));
    const response = await fetch(location.pathname).catch(() => null);
    note.textContent = response?.ok ? usual : "The server is not answering. Still trying…";
    if (!response?.ok) continue;
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!fresh.querySelector("[data-live]")) return location.reload();
    find("#job-state").replaceWith(fresh.getElementById("job-state"));
  }
}

showFault();
if (find("[data-live]")) followJob();
