// Starts ./job, and again if that fails. With an argument, it first makes marked requests.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

var url = os.Getenv("MISFIRE_SANDBOX_URL") + "/process"

func body(command string) string { return `{"command": "` + command + `"}` }

func request(command string) *http.Request {
	made, _ := http.NewRequest("POST", url, strings.NewReader(body(command)))
	return made
}

func raw(command string) []byte {
	var text strings.Builder
	request(command).Write(&text)
	return []byte(text.String())
}

func finish(reply *http.Response, err error) error {
	if err == nil {
		io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
		if reply.TLS != nil && reply.ProtoMajor != 2 {
			panic("this should be HTTP/2")
		}
	}
	return err
}

func inlined(client *http.Client, made *http.Request) (*http.Response, error) {
	return client.Do(made) // sends
}

func makeMarkedRequests() {
	// With so few connections, most requests go over one that was dialled for another.
	client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: 8, ForceAttemptHTTP2: true}}
	var all sync.WaitGroup
	all.Add(60)
	for i := 0; i < 20; i++ {
		go func() { finish(client.Do(request("echo @"))); all.Done() }()
		go func() { finish(client.Do(request("echo @"))); all.Done() }()
		go func() { finish(client.Do(request("echo @"))); all.Done() }()
	}
	all.Wait()
	if strings.HasPrefix(url, "https:") {
		return
	}
	connection, _ := net.Dial("tcp", request("").Host)
	connection.Write(raw("echo @"))
	connection.Read(make([]byte, 4096))
	connection.Write(raw("echo @"))
	connection.Read(make([]byte, 4096))
	exec.Command("curl", "-s", url, "-d", body("echo @")).Run()
}

func run(command string) error {
	made := request(command)
	if key := os.Getenv("KEY"); key != "" {
		// net/http then takes it to be safe to send again, on a connection that has been used.
		made.Header.Set("Idempotency-Key", key)
		finish(http.DefaultClient.Do(request("true")))
	}
	return finish(inlined(http.DefaultClient, made))
}

func withRetry(command string) {
	for attempt := 0; attempt < 3; attempt++ {
		if run(command) == nil { // retries
			return
		}
		fmt.Println("lost")
	}
}

func inlinedRun() error { return run("./job") }

func main() {
	for os.Getenv("BACK_OFF") != "" {
		if inlinedRun() == nil { // backs off
			return
		}
		time.Sleep(time.Second)
	}
	if len(os.Args) > 1 {
		makeMarkedRequests()
	}
	withRetry("./job") // begins
	fmt.Println("done")
}
