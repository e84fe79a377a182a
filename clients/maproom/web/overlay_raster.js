/** A Raster message's cells, and a path for each class in scene units. */
class OverlayRaster {
  constructor(raster) {
    Object.assign(this, raster, {
      classes: decodeBase64(raster.classes),
      values: decodeBase64(raster.values),
      interiors: new Map(),
      outline: new Path2D(),
    });
    if (this.cell_size) this.traceSquares();
    else this.traceHexes();
  }

  /** Returns the class of a cell by its position in the raster, or 0 outside it. */
  getClass(column, row) {
    const isInside = column >= 0 && column < this.columns && row >= 0 && row < this.rows;
    return isInside ? this.classes[row * this.columns + column] : 0;
  }

  findCellAt({ x, y }) {
    if (this.cell_size) {
      const offsets = [x - this.first_centre.x, y - this.first_centre.y];
      return offsets.map((offset) => Math.round(offset / this.cell_size));
    }
    const [column, row] = findHexAt(x, y);
    return [column - this.first_column, row - this.first_row];
  }

  getInterior(classNumber) {
    if (!this.interiors.has(classNumber)) this.interiors.set(classNumber, new Path2D());
    return this.interiors.get(classNumber);
  }

  forEachHex(visit) {
    this.classes.forEach((classNumber, index) => {
      if (!classNumber) return;
      const column = this.first_column + (index % this.columns);
      visit(column, this.first_row + Math.floor(index / this.columns), index);
    });
  }

  traceHexes() {
    const { first_column: left, first_row: top, columns, rows } = this;
    const range = [left, left + columns - 1, top, top + rows - 1];
    for (const classNumber of new Set(this.classes)) {
      if (!classNumber) continue;
      const isIncluded = (column, row) => this.getClass(column - left, row - top) === classNumber;
      this.interiors.set(classNumber, traceHexRegion(range, isIncluded));
      this.outline.addPath(this.interiors.get(classNumber));
    }
  }

  /** A run of equal cells in a row is one rectangle. */
  traceSquares() {
    const size = this.cell_size;
    const getLeft = (column) => this.first_centre.x + (column - 0.5) * size;
    for (let row = 0; row <= this.rows; row++) {
      const top = this.first_centre.y + (row - 0.5) * size;
      let runStart = 0;
      for (let column = 0; column <= this.columns; column++) {
        const classNumber = this.getClass(column, row);
        const previousClass = this.getClass(column - 1, row);
        if (classNumber !== this.getClass(column, row - 1)) {
          this.outline.moveTo(getLeft(column), top);
          this.outline.lineTo(getLeft(column + 1), top);
        }
        if (classNumber === previousClass) continue;
        this.outline.moveTo(getLeft(column), top);
        this.outline.lineTo(getLeft(column), top + size);
        const width = (column - runStart) * size;
        if (previousClass)
          this.getInterior(previousClass).rect(getLeft(runStart), top, width, size);
        runStart = column;
      }
    }
  }
}
