// Switches between the front page's examples, each of which is a playground of its own.
const tabs = [...document.querySelectorAll("[role=tab]")];

function select(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  // A reload comes back to it.
  history.replaceState({ example: chosen.name }, "");
}

/** A shared link names its playground, or else means the first. */
function selectByUrl() {
  const link = new URLSearchParams(location.hash.slice(1));
  const name = history.state?.example ?? (link.has("py-agent") ? link.get("in") : undefined);
  const current = tabs.find((tab) => tab.ariaSelected === "true");
  select(name === undefined ? current : (tabs.find((tab) => tab.name === name) ?? tabs[0]));
}

for (const [place, tab] of tabs.entries()) {
  tab.onclick = () => select(tab);
  tab.onkeydown = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step) return;
    const next = tabs.at((place + step) % tabs.length);
    select(next);
    next.focus();
  };
}
addEventListener("hashchange", selectByUrl);
selectByUrl();
