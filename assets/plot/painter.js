// Paints cells straight into a canvas's pixels. Unlike WebGL this needs no graphics card, has no limit on the number
// of plots in a page, and has nothing to compile before the first picture.

/** "#rrggbb" as one little-endian RGBA pixel. */
function pixel(colour) {
  const rgb = parseInt(colour.slice(1), 16);
  return ((rgb >> 16) | (rgb & 0xff00) | ((rgb & 0xff) << 16)) >>> 0;
}

/** The offsets of a disc's pixels, and how much of each it covers, out of 256. */
function disc(radius, width) {
  const reach = Math.ceil(radius), offsets = [], covers = [];
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      const cover = Math.min(1, radius + 0.5 - Math.hypot(x, y));
      if (cover > 0.15) offsets.push(y * width + x), covers.push(Math.round(cover * 225));
    }
  }
  return { reach, offsets: Int32Array.from(offsets), covers: Int32Array.from(covers) };
}

/** One pixel over another, `cover` out of 256. Red and blue share a multiplication. */
function mix(over, under, cover) {
  const redBlue = Math.imul(over & 0xff00ff, cover) + Math.imul(under & 0xff00ff, 256 - cover);
  const green = (over & 0xff00) * cover + (under & 0xff00) * (256 - cover);
  return 0xff000000 | ((redBlue >>> 8) & 0xff00ff) | ((green >>> 8) & 0xff00);
}

/** The order in which to paint: faint cells (code -1) first, on a scale the highest last, and a selection on top. */
function paintOrder(codes, levels, selected) {
  const top = levels || 1, ranks = new Uint8Array(codes.length);
  const starts = new Int32Array(2 * top + 3), order = new Int32Array(codes.length);
  for (let i = 0; i < codes.length; i++) {
    ranks[i] = Math.min(codes[i] + 1, top) + (selected?.[i] ? top + 1 : 0);
    starts[ranks[i] + 1]++;
  }
  for (let i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
  for (let i = 0; i < codes.length; i++) order[starts[ranks[i]]++] = i;
  return order;
}

/** Paints cell i at (x * scale + left, top - y * scale) in pixels[codes[i] + 1], washed out if others are selected. */
function paintCells(canvas, { points, codes, order, pixels, washed, selected, background }, { scale, left, top }, radius) {
  const { width, height } = canvas, context = canvas.getContext("2d");
  const image = context.createImageData(width, height), out = new Int32Array(image.data.buffer);
  const { reach, offsets, covers } = disc(radius, width);
  out.fill(background | 0xff000000);
  for (let k = 0; k < order.length; k++) {
    const i = order[k], x = Math.round(points[2 * i] * scale + left), y = Math.round(top - points[2 * i + 1] * scale);
    if (!(x >= reach && y >= reach && x < width - reach && y < height - reach)) continue;
    const colour = (selected && !selected[i] ? washed : pixels)[codes[i] + 1], centre = y * width + x;
    for (let j = 0; j < offsets.length; j++) out[centre + offsets[j]] = mix(colour, out[centre + offsets[j]], covers[j]);
  }
  context.putImageData(image, 0, 0);
}
