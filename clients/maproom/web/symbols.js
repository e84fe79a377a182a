const SYMBOL_PX = 96;
const getSymbolUrl = (svg) => `data:image/svg+xml,${encodeURIComponent(svg)}`;

/**
 * Returns a bitmap of a symbol, which draws much faster than its SVG. It is blank until `onLoad`.
 */
function createSymbolBitmap(svg, onLoad) {
  const bitmap = createElement("canvas", { width: SYMBOL_PX, height: SYMBOL_PX });
  const image = createElement("img", { src: getSymbolUrl(svg) });
  image.onload = () => {
    const scale = SYMBOL_PX / Math.max(image.width, image.height);
    const [width, height] = [image.width * scale, image.height * scale];
    bitmap
      .getContext("2d")
      .drawImage(image, (SYMBOL_PX - width) / 2, (SYMBOL_PX - height) / 2, width, height);
    onLoad();
  };
  return bitmap;
}
