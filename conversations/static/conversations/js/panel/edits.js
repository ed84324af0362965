// Carries what was typed into the host page's forms over a reload.

import { controls, fill, flagField, namesIn, present, same, shiftedFormsets, valuesIn } from "./forms.js";
import { host } from "./host.js";

const isTypedIn = (control) => !["hidden", "password", "file"].includes(control.type);

/** For each form, its values as served, and the edited ones. A form that was posted counts as all edited. */
export const takeEdits = () =>
  [...host.served].map(([form, served]) => {
    const edits = namesIn(served, new FormData(form)).flatMap((name) => {
      const [control] = controls(form, name);
      const values = present(form, name);
      const isEdited = host.page.wasPosted || !same(values, valuesIn(served, name));
      const selectedOptions = [...(control?.selectedOptions ?? [])].map(({ value, text }) => ({ value, text }));
      return control && isTypedIn(control) && isEdited ? { name, values, selectedOptions } : [];
    });
    const kept = [...served].filter(([name]) => controls(form, name)[0]?.type !== "password");
    return { served: kept, edits };
  });

/** Where the saved value is no longer the one that was edited, it is shown beside the user's. */
export function restoreEdits(taken) {
  if (taken.length !== host.served.size) return;
  [...host.served].forEach(([form, now], index) => {
    const before = new URLSearchParams(taken[index].served);
    const shifted = shiftedFormsets(before, now, form);
    for (const { name, values, selectedOptions } of taken[index].edits) {
      const [targets, saved] = [controls(form, name), valuesIn(now, name)];
      if (!targets.length || same(values, saved) || shifted.some((prefix) => name.startsWith(prefix))) continue;
      if (!same(valuesIn(before, name), saved)) flagField(form, name, targets);
      fill(targets, values, [{ selectedOptions }]);
    }
  });
}
