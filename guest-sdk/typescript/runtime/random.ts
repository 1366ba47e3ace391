/** Numbers in [0, 1) from SplitMix32. Saved traces rely on this stream, so it must never change. */
export function seededRandom(seed: number): () => number {
  let state = seed | 0;
  const next = (): number => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return (bits ^ (bits >>> 15)) >>> 0;
  };
  return () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
}

/** The part of Web Crypto that id packages use, drawn from `random`. */
export function seededCrypto(random: () => number) {
  const getRandomValues = <T extends ArrayBufferView>(array: T): T => {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.set(bytes.map(() => random() * 256));
    return array;
  };
  const randomUUID = (): string =>
    "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (digit) =>
      Math.floor(digit === "x" ? random() * 16 : 8 + random() * 4).toString(16),
    );
  return { getRandomValues, randomUUID };
}
