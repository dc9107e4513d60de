// Pointing is answered here in the browser, so that it is instant. `svg.live` writes the attributes
// that this reads.

function linksOf(part) {
  return (part.dataset.links ?? "").split(" ");
}

// How strongly `part` is tied to the part under the pointer. A link that ends in ? is a weak one.
function tie(part, pointed) {
  const [key, own] = [part.dataset.key, pointed.key];
  const links = linksOf(part);
  if (key === own || pointed.links.has(key) || links.includes(own)) return "strong";
  return pointed.links.has(`${key}?`) || links.includes(`${own}?`) ? "weak" : "";
}

function followPointer(picture) {
  const light = (target) => {
    const pointed = target && { key: target.dataset.key, links: new Set(linksOf(target)) };
    picture.classList.toggle("pointing", Boolean(target));
    for (const part of picture.querySelectorAll("[data-key]")) {
      part.dataset.lit = pointed ? tie(part, pointed) : "";
    }
  };
  picture.addEventListener("pointerover", (event) => light(event.target.closest("[data-key]")));
  picture.addEventListener("pointerleave", () => light(null));
}
