// Evening out a film. From the lung to the pelvis its brightness changes far more than calcium changes it,
// so no one window shows every level. Most of that slow change is taken away.

const CELLS = 40; // along the film's height
const TAKEN = 0.8;
const BRIGHTEST = 2 ** 16 - 1;

export const EVENED_SPAN = 0.5; // of the band's grey levels, which is about what is left of them

// `middle` is the grey level toward which every part of the film is moved.
export function evened(pixels, { width, height, turns }, middle) {
  const side = Math.ceil((turns % 2 ? width : height) / CELLS);
  const [columns, rows] = [Math.ceil(width / side), Math.ceil(height / side)];
  const [sums, counts] = [new Float64Array(rows * columns), new Float64Array(rows * columns)];
  for (let y = 0; y < height; y += 2) {
    for (let x = 0; x < width; x += 2) {
      const cell = Math.floor(y / side) * columns + Math.floor(x / side);
      sums[cell] += pixels[y * width + x];
      counts[cell]++;
    }
  }
  // A Gaussian mean of the cells, first down the film and then across it.
  const [down, across] = [weights(height, side, rows), weights(width, side, columns)];
  const means = sums.map((sum, cell) => (counts[cell] ? sum / counts[cell] : middle));
  const result = new Uint16Array(pixels.length);
  const line = new Float64Array(columns);
  for (let y = 0; y < height; y++) {
    line.fill(0);
    for (const [row, weight] of down[y]) {
      for (let column = 0; column < columns; column++) line[column] += weight * means[row * columns + column];
    }
    let shift = 0;
    for (let x = 0; x < width; x++) {
      if (x % Math.ceil(side / 16) === 0) {
        shift = TAKEN * (middle - across[x].reduce((sum, near) => sum + near[1] * line[near[0]], 0));
      }
      result[y * width + x] = Math.min(Math.max(pixels[y * width + x] + shift, 0), BRIGHTEST);
    }
  }
  return result;
}

// For each pixel of a line: [cell, weight] of the cells near it.
function weights(length, side, cells) {
  return Array.from({ length }, (_, at) => {
    const place = at / side - 0.5;
    const near = [-3, -2, -1, 0, 1, 2, 3]
      .map((step) => Math.round(place) + step)
      .filter((cell) => cell >= 0 && cell < cells);
    const bell = near.map((cell) => Math.exp(-((cell - place) ** 2) / 2));
    const total = bell.reduce((sum, one) => sum + one);
    return near.map((cell, index) => [cell, bell[index] / total]);
  });
}
