// A search box over all the genes of a file. It lists a few matches at a time: Streamlit's own list box takes
// seconds to open on this many options, and slows every other click while it is on the page.

const MOST_OFFERED = 8;

function build(root) {
  const input = root.querySelector("input"), list = root.querySelector("ul"), box = { input };
  let offered = [], active = 0;

  function offer(genes, highlighted = 0) {
    [offered, active] = [genes, highlighted];
    input.ariaExpanded = genes.length > 0;
    list.replaceChildren(
      ...genes.map((gene, index) => {
        const item = Object.assign(document.createElement("li"), { role: "option", textContent: gene });
        return Object.assign(item, { ariaSelected: index === active, onclick: () => choose(gene) });
      }),
    );
  }

  function choose(text) {
    input.value = text;
    offer([]);
    box.typing = false;
    box.send(text);
  }

  input.oninput = () => {
    const typed = input.value.trim().toLowerCase();
    const genes = (box.genes ??= box.listed.split("\n")), lower = (box.lower ??= genes.map((gene) => gene.toLowerCase()));
    const found = (test) => genes.filter((_, index) => test(lower[index].indexOf(typed)));
    box.typing = true;
    offer(typed ? [...found((at) => at === 0), ...found((at) => at > 0)].slice(0, MOST_OFFERED) : []);
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: offered.length - 1 }[event.key], typed = input.value.trim();
    if (event.key === "Enter") choose(!active && offered.includes(typed) ? typed : (offered[active] ?? typed));
    else if (event.key === "Escape") offer([]);
    else if (offered.length && step !== undefined) offer(offered, (active + step) % offered.length), event.preventDefault();
  };
  input.onfocus = () => input.select();
  input.onblur = () => ((box.typing = false), offer([]));
  list.onmousedown = (event) => event.preventDefault(); // the input keeps the focus, so the list stays for the click
  root.querySelector("button").onclick = () => choose("");
  return box;
}

export default function ({ data, parentElement: root, setTriggerValue }) {
  const box = (root.geneBox ??= build(root));
  if (box.listed !== data.genes) Object.assign(box, { listed: data.genes, genes: null, lower: null });
  box.send = (text) => setTriggerValue("chosen", text);
  if (!box.typing) box.input.value = data.value;
}
