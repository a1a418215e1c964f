// Single keys that press the visible control whose data-key they are, unless the user is typing.

export function isShortcut(event) {
  const typing = event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  return !(typing || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented);
}

addEventListener("keydown", (event) => {
  if (!isShortcut(event) || event.repeat) return;
  const keyed = [...document.querySelectorAll("[data-key]")];
  const control = keyed.find((each) => each.dataset.key.split(" ").includes(event.key.toLowerCase()) && each.checkVisibility());
  if (!control) return;
  event.preventDefault();
  if (control.matches("textarea, [type=search]")) control.focus();
  else control.click();
});
