// Every page works without this. It adds dropping a file, busy states, confirmations and a job's live view.
"use strict";

for (const zone of document.querySelectorAll(".drop")) {
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const input = zone.querySelector("input");
    input.files = event.dataTransfer.files;
    input.form.requestSubmit();
  });
}

document.addEventListener("submit", (event) => {
  const { confirm: question, busy } = event.target.dataset;
  if (question && !confirm(question)) {
    event.preventDefault();
  } else if (busy) {
    const button = event.submitter ?? event.target.querySelector("button");
    const label = button.textContent;
    Object.assign(button, { disabled: true, textContent: busy });
    // The back button can bring the page back just as it was left.
    addEventListener("pageshow", () => Object.assign(button, { disabled: false, textContent: label }), { once: true });
  }
});

document.querySelector("[data-back]")?.addEventListener("click", () => history.back());

// A result must not stand beside values that it was not made from.
document.querySelector(".patient form")?.addEventListener("input", () => {
  document.querySelector(".answered")?.classList.add("stale");
});

async function followJob() {
  const note = document.getElementById("job-note");
  const usual = note.textContent;
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1500));
    const response = await fetch(location.pathname).catch(() => null);
    note.textContent = response?.ok ? usual : "The server is not answering. Still trying…";
    if (!response?.ok) continue;
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!fresh.querySelector("[data-live]")) return location.reload();
    document.getElementById("job-state").replaceWith(fresh.getElementById("job-state"));
  }
}

if (document.querySelector("[data-live]")) followJob();
