package main

import (
	"bytes"
	"io"
	"net"
	"time"
)

// slowLink returns the address of a loopback proxy that holds back each reply from target for the delay.
func slowLink(target string, delay time.Duration) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() {
		for {
			client := must(listener.Accept())
			server := must(net.Dial("tcp", target))
			go func() {
				defer server.Close()
				_, _ = io.Copy(server, client) // it ends when either side closes
			}()
			go relayLate(server, client, delay)
		}
	}()
	return listener.Addr().String(), nil
}

func relayLate(from, to net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1024)
	defer close(packets)
	go func() {
		defer to.Close()
		for p := range packets {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the other direction notices a closed connection
		}
	}()
	buf := make([]byte, 64<<10)
	for {
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		packets <- packet{bytes.Clone(buf[:n]), time.Now().Add(delay)}
	}
}
