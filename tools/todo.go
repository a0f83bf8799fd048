package tools

import (
	"cmp"
	"context"
	"fmt"
)

// Todo is an entry of the model's plan.
type Todo struct {
	Content  string `json:"content" jsonschema:"minLength=1"`
	Status   string `json:"status" jsonschema:"enum=pending,enum=in_progress,enum=completed,enum=cancelled"`
	Priority string `json:"priority,omitempty" jsonschema:"enum=high,enum=medium,enum=low"`
}

type todoInput struct {
	Todos []Todo `json:"todos"`
}

func todoTool() *Tool {
	return Define(Tool{Name: "todo_write", Kind: Thinks, Audience: Main},
		"Replace the task list that the user sees. Use it for work of three or more steps, and keep one task in_progress.",
		func(_ *Env, in todoInput) (*Call, error) {
			todos, open := make([]Todo, len(in.Todos)), 0
			for i, todo := range in.Todos {
				todos[i] = Todo{todo.Content, todo.Status, cmp.Or(todo.Priority, "medium")}
				if todo.Status == "pending" || todo.Status == "in_progress" {
					open++
				}
			}
			result := Result{Text: fmt.Sprintf("The list is updated: %d of %d still open.", open, len(todos)), Todos: todos}
			return &Call{
				View: View{Title: "Update the plan"},
				Run:  func(context.Context, func(string)) (Result, error) { return result, nil },
			}, nil
		})
}
