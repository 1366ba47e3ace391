// Crashes in the way that its argument names.
package main

import (
	"os"

	tea "github.com/charmbracelet/bubbletea"
)

type model struct{ rows []string }

func (model) Init() tea.Cmd                         { return func() tea.Msg { return 3 } }
func (m model) Update(tea.Msg) (tea.Model, tea.Cmd) { return model{m.rows[3:]}, nil }
func (model) View() string                          { return "rows" }

func draw(way string) {
	switch way {
	case "lines":
		panic("no such row 7\n\n1\n2\n3\n4\n5\nand the last")
	case "recursion":
		draw(way)
	case "nil":
		var m *model
		println(m.rows)
	case "tea":
		_ = tea.NewProgram(model{}).Start()
	}
}

func main() { draw(os.Args[1]) }
