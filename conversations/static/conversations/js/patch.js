// Makes nodes on the page equal to new ones by changing only what differs, so a selection holds.

export function patch(parent, shown, wanted) {
  wanted.forEach((node, index) => {
    if (shown[index]) patchNode(shown[index], node);
    else parent.append(node);
  });
  for (const node of shown.slice(wanted.length)) node.remove();
}

function patchNode(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (shown instanceof Text && wanted instanceof Text) {
    const [before, after] = [shown.data, wanted.data];
    let same = 0;
    while (same < before.length && before[same] === after[same]) same++;
    shown.replaceData(same, before.length - same, after.slice(same));
  } else if (shown.cloneNode().isEqualNode(wanted.cloneNode())) {
    patch(shown, [...shown.childNodes], [...wanted.childNodes]);
  } else {
    shown.replaceWith(wanted);
  }
}
