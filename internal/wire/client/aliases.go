package client

import "github.com/conform/conform/internal/wire/exchange"

// The pipeline's names, as the client's callers know them.
type (
	Reply    = exchange.Reply
	Stream   = exchange.Stream
	Frame    = exchange.Frame
	Exchange = exchange.Exchange
	Failure  = exchange.Failure
)

// The pipeline's limits.
const (
	MaxBody  = exchange.MaxBody
	MaxFrame = exchange.MaxFrame
)

// ErrTimeout is the pipeline's.
var ErrTimeout = exchange.ErrTimeout
