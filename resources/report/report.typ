// Every text comes from the JSON input as a string, which typst never reads as markup or code.
// Import nothing here: a package would be fetched from the network.
#let report = json(bytes(sys.inputs.report))
#let colours = report.colours.pairs().map(((name, hex)) => (name, rgb(hex))).to-dict()
#let margin = 15mm
#let hairline = 0.4pt + colours.border
#let small(body) = text(7.5pt, fill: colours.muted, body)
#let one-line(body) = box(height: 1.4em, width: 100%, inset: (top: 0.3em), clip: true, body)

#set document(title: report.kind + ": " + report.title, date: none)
#set text(font: sys.inputs.font, size: 9.2pt, fill: colours.text, lang: "en", hyphenate: false, cjk-latin-spacing: none)
#set par(leading: 0.58em, spacing: 0.95em)
#set page(
  paper: "a4",
  margin: (x: margin, top: 20mm, bottom: 19mm),
  header: context if here().page() > 1 {
    small(grid(columns: (1fr, 35mm), align: (left, right), one-line(report.title), one-line(report.kind)))
  },
  footer: context small({
    line(length: 100%, stroke: hairline)
    v(-3pt)
    grid(columns: (1fr, auto), gutter: 8mm, report.stamp + "   ·   ≈ marks an estimate", counter(page).display("1 / 1", both: true))
  }),
)
// A long name with no space in it may break anywhere, rather than leave its column.
#show regex("[\\w.]{26,}"): word => word.text.clusters().join(box())

// A number stays on one line with its unit.
#show regex("\\b\\d[\\d,.]* (×|°C|([kM]?W|[nµm]s|K|GB/s|[KMG]iB)\\b)"): box

#show heading.where(level: 1): it => block(above: 22pt, below: 10pt, sticky: true, width: 100%, stroke: (bottom: 1pt + colours.ink), inset: (bottom: 6pt), {
  set text(15pt, fill: colours.ink)
  if it.numbering != none { text(fill: colours.accent, counter(heading).display()) + h(9pt) }
  it.body
})
#show heading.where(level: 2): it => block(above: 15pt, below: 8pt, sticky: true, text(11pt, fill: colours.ink, it.body))

#let toned(cell) = text(
  fill: colours.at(cell.tone),
  weight: if cell.tone in ("plain", "muted") { "regular" } else { "bold" },
  cell.text,
)

#let banner(point) = {
  let colour = if point.tone == "plain" { colours.accent } else { colours.at(point.tone) }
  block(width: 100%, fill: colour.lighten(92%), stroke: (left: 3.5pt + colour), inset: (x: 12pt, y: 10pt), {
    block(below: 7pt, text(13pt, weight: "bold", fill: colour, point.title))
    point.text
  })
}

#let cards(own) = grid(
  columns: (1fr,) * 4,
  gutter: 7pt,
  ..own.map(card => grid.cell(fill: colours.background, stroke: hairline, inset: 8pt, {
    set block(spacing: 6pt)
    block(text(8.5pt, weight: "bold", fill: colours.muted, card.title))
    block(above: 8pt, text(13.5pt, weight: "bold", fill: colours.ink, card.value.text))
    block(small(card.value.note))
    for standing in card.standings { block(text(8pt, toned(standing))) }
  })),
)

#let points(own) = grid(
  columns: (20pt, 1fr),
  row-gutter: 9.5pt,
  ..own.enumerate(start: 1).map(((number, point)) => (
    place(dy: -2.7pt, circle(radius: 6pt, inset: 0pt, fill: colours.at(point.tone), align(center + horizon, text(7.5pt, white, weight: "bold", str(number))))),
    strong(point.title) + " " + point.text,
  )).flatten(),
)

#let data-row(row, columns) = if row.len() < columns {
  table.cell(colspan: columns, fill: colours.background, text(weight: "bold", fill: colours.ink, row.first().text))
} else {
  row.map(cell => toned(cell) + if cell.note != "" { linebreak() + text(7pt, fill: colours.muted, cell.note) })
}

#let data-table(own) = block(above: 13pt, below: 13pt, breakable: not own.is_short, {
  if own.title != "" { block(below: 5pt, sticky: true, text(weight: "bold", fill: colours.ink, own.title)) }
  set text(8pt)
  set par(leading: 0.45em)
  set table.cell(breakable: false)
  table(
    columns: own.percents.map(percent => percent * 1fr),
    align: (x, y) => (if own.numeric.at(x) { right } else { left }) + (if y == 0 { bottom } else { top }),
    inset: (x, y) => (y: 4pt, right: 4.5pt, left: if x > 0 and own.numeric.at(x - 1) and not own.numeric.at(x) { 14pt } else { 4.5pt }),
    stroke: (x, y) => (bottom: hairline),
    fill: (x, y) => if y == 0 { colours.accent.lighten(88%) },
    table.header(..own.headings.map(title => text(weight: "bold", fill: colours.ink, title))),
    ..own.rows.map(row => data-row(row, own.headings.len())).flatten(),
  )
  if own.remainder != "" { block(above: 5pt, small(own.remainder)) }
})

#let figures(own) = block(above: 13pt, below: 13pt, breakable: false, grid(
  columns: (1fr,) * own.len(),
  column-gutter: 15pt,
  row-gutter: 6pt,
  ..own.map(one => align(center, image(bytes(one.svg), format: "svg", width: one.percent * 1%, alt: one.caption))),
  ..own.map(one => small(strong("Figure " + str(one.number) + ". ") + one.caption)),
))

// A paragraph that opens a section, or a part of one, stays with what it introduces.
#let opens(blocks, number) = number + 1 < blocks.len() and {
  let before = blocks.slice(0, number).filter(own => own.type != "paragraph")
  before.len() == 0 or before.last().type == "heading"
}
#let paragraph(own, leads) = block(sticky: leads, breakable: false, if own.is_note { small(own.text) } else { own.text })

#let show-blocks(blocks) = for (number, own) in blocks.enumerate() {
  if own.type == "heading" { heading(level: 2, numbering: none, own.text) }
  if own.type == "paragraph" { paragraph(own, opens(blocks, number)) }
  if own.type == "banner" { banner(own.point) }
  if own.type == "cards" { cards(own.cards) }
  if own.type == "points" { points(own.points) }
  if own.type == "table" { data-table(own) }
  if own.type == "figures" { figures(own.figures) }
}

#block(width: 100%, fill: colours.ink, outset: (x: margin, top: 20mm), inset: (bottom: 7mm), below: 6mm, {
  set text(fill: white)
  set block(spacing: 10pt)
  v(-6mm)
  block(text(8.5pt, tracking: 1.5pt, fill: colours.accent.lighten(60%), upper(report.kind)))
  block(text(if report.title.len() > 44 { 16pt } else { 23pt }, weight: "bold", report.title))
  block(text(10pt, fill: colours.accent.lighten(80%), report.subtitle))
})
#show-blocks(report.opening)
#v(1fr)
#block(breakable: false, above: 10pt, context {
  let entries = query(heading.where(level: 1)).enumerate(start: 1).map(((number, own)) => link(
    own.location(),
    grid(columns: (14pt, 1fr, auto), text(colours.accent, str(number)), own.body, small("p. " + str(own.location().page()))),
  ))
  set text(8pt)
  block(below: 6pt, text(weight: "bold", fill: colours.ink, "Contents"))
  grid(columns: (1fr,) * 3, column-gutter: 22pt, ..entries.chunks(calc.ceil(entries.len() / 3)).map(own => stack(spacing: 5pt, ..own)))
})
#pagebreak()

#set heading(numbering: "1")
#for section in report.sections {
  heading(section.title)
  show-blocks(section.blocks)
}
