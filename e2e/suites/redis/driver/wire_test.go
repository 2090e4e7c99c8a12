package driver_test

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// wire carries the driver's connections, and can end a hook at any command.
type wire struct {
	mu        sync.Mutex
	words     []string
	delivered bool
	kill      func()
	// cuts holds the addresses whose next connection ends unanswered.
	cuts sync.Map
}

// cutNext does to the next connection what Sentinel does to the clients of a
// server whose role it changes.
func (w *wire) cutNext(p *pod) {
	w.cuts.Store(net.JoinHostPort(p.announced, redisPort), true)
}

// killAt calls kill once it has seen a command with each of these words in turn.
// The server gets the last command or not.
func (w *wire) killAt(words string, delivered bool, kill func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.words, w.delivered, w.kill = strings.Fields(words), delivered, kill
}

func (w *wire) delivers(request []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.words) == 0 || !bytes.Contains(bytes.ToUpper(request), []byte("\n"+w.words[0]+"\r")) {
		return true
	}
	if w.words = w.words[1:]; len(w.words) > 0 {
		return true
	}
	w.kill()
	return w.delivered
}

func (w *wire) forward(t *testing.T, from, to string) net.Listener {
	listener, err := net.Listen("tcp", from)
	require.NoError(t, err)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go w.carry(client, to)
		}
	}()
	return listener
}

func (w *wire) carry(client net.Conn, to string) {
	defer client.Close()
	if _, cut := w.cuts.LoadAndDelete(to); cut {
		return
	}
	server, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server); client.Close() }()
	buffer := make([]byte, 4096)
	for {
		n, err := client.Read(buffer)
		if err != nil || !w.delivers(buffer[:n]) {
			return
		}
		if _, err := server.Write(buffer[:n]); err != nil {
			return
		}
	}
}
