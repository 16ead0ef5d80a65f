"""Mathematics and prose as shapes: `latex` reads, `formulas` sets, `lines` breaks, and `prose` does Markdown."""
