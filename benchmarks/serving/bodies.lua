-- For wrk: sends the lines of a file as bodies, round and round, and ends with one line of figures.
local ready, sent = {}, 0

init = function(arguments)
  for line in io.lines(arguments[1]) do
    table.insert(ready, wrk.format("POST", wrk.path, wrk.headers, line))
  end
end

-- Each connection's mean pause between two requests. wrk looks for `delay` before it calls `init`.
local pause_ms = tonumber(os.getenv("PAUSE_MS") or 0)
if pause_ms > 0 then
  delay = function()
    return math.random() * 2 * pause_ms
  end
end

request = function()
  sent = sent + 1
  return ready[1 + sent % #ready]
end

done = function(run, latency)
  local failures = 0
  for _, count in pairs(run.errors) do
    failures = failures + count
  end
  print(run.requests, run.duration, latency:percentile(50), latency:percentile(99), failures)
end
