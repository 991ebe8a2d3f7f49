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

/** The order in which to paint: faint cells (code -1) first, and on a scale the highest last. */
function paintOrder(codes, levels) {
  const rank = levels ? (code) => code + 1 : (code) => (code < 0 ? 0 : 1);
  const starts = new Int32Array((levels || 1) + 2), order = new Int32Array(codes.length);
  for (const code of codes) starts[rank(code) + 1]++;
  for (let i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
  for (let i = 0; i < codes.length; i++) order[starts[rank(codes[i])]++] = i;
  return order;
}

/** Paints cell i at (x * scale + left, top - y * scale) in pixels[codes[i] + 1]. */
function paintCells(canvas, { points, codes, order, pixels, background }, { scale, left, top }, radius) {
  const { width, height } = canvas, context = canvas.getContext("2d");
  const image = context.createImageData(width, height), out = new Uint32Array(image.data.buffer);
  const { reach, offsets, covers } = disc(radius, width);
  out.fill(background | 0xff000000);
  for (let k = 0; k < order.length; k++) {
    const i = order[k], x = Math.round(points[2 * i] * scale + left), y = Math.round(top - points[2 * i + 1] * scale);
    if (!(x >= reach && y >= reach && x < width - reach && y < height - reach)) continue;
    const colour = pixels[codes[i] + 1], redBlue = colour & 0xff00ff, green = colour & 0xff00, centre = y * width + x;
    for (let j = 0; j < offsets.length; j++) {
      const at = centre + offsets[j], under = out[at], cover = covers[j], rest = 256 - cover;
      out[at] =
        0xff000000 |
        (((Math.imul(redBlue, cover) + Math.imul(under & 0xff00ff, rest)) >>> 8) & 0xff00ff) |
        (((green * cover + (under & 0xff00) * rest) >>> 8) & 0xff00);
    }
  }
  context.putImageData(image, 0, 0);
}
