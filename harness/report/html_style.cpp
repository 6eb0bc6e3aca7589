#include "harness/report/html_parts.hpp"

namespace misfire {

constexpr std::string_view style_sheet = R"css(
:root { --ink: #1d2430; --dim: #566070; --rule: #d5dae1; --shade: #f3f5f8; --blue: #24549c;
        --red: #b3261e; --pink: #ffdedb; --amber: #955c00; --sand: #ffedc7; --mint: #dcf2e0 }
* { box-sizing: border-box }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: white;
       max-width: 1280px; margin: 1.2em auto 4em; padding: 0 16px; overflow-wrap: anywhere }
h1 { font-size: 1.5em; margin: 0 0 .6em } h2 { font-size: 1.15em; margin: 1.2em 0 .3em }
h3 { font-size: 1em; margin: 1em 0 .3em } p { margin: .5em 0 } a { color: var(--blue) }
pre, code, kbd, .event, .frames, tbody th { font: 13px/1.45 ui-monospace, monospace }
pre { white-space: pre-wrap; margin: .5em 0 } kbd { background: var(--shade); user-select: all }
summary { color: var(--dim); cursor: pointer; padding: .3em 0 }
nav ~ section { border-top: 3px solid var(--ink); margin-top: 2em; padding-top: 1em }
nav ul { list-style: none; padding: 0 } nav li { margin: .4em 0 }
.tag { padding: .05em .4em; border-radius: 4px; text-transform: uppercase; font-weight: bold }
.fail, .broke, del { background: var(--pink) } .pass, .held, ins { background: var(--mint) }
.inconclusive, .remark { background: var(--sand) }
.remark, .advice { padding: .5em .7em; white-space: pre-wrap }
.advice { background: var(--shade); border-left: 3px solid var(--blue) }
.aside { color: var(--dim); font-size: 14px }
.causes { margin: .3em 0 1em; padding-left: 2em } .causes li { margin: .3em 0 }
.causes a { color: inherit; text-decoration: none } .causes a:hover { background: var(--shade) }
.causes code { color: var(--blue); text-decoration: underline }

@media (min-width: 900px) { .if-narrow { display: none } }
.grid { overflow-x: auto } table { border-spacing: 0; font-size: 12px }
td, th { border: solid var(--rule); border-width: 0 1px 1px 0; padding: .25em .45em }
td { text-align: center; white-space: nowrap } td.held { color: var(--dim) }
td.broke { color: var(--red); font-weight: bold }
thead th { vertical-align: bottom } thead span { writing-mode: vertical-rl; rotate: 180deg; white-space: nowrap }
th:first-child { position: sticky; left: 0; z-index: 1; background: white; text-align: left;
                 min-width: min(40vw, 20em) }

article, .runs { border-top: 1px solid var(--rule); margin-top: 1.5em }
article { display: grid; grid-template-columns: minmax(0, 1fr); column-gap: 2.5em }
@media (min-width: 1000px) { article { grid-template-columns: minmax(0, 5fr) minmax(0, 6fr) } }
article > h2 { grid-column: 1 / -1; font-weight: normal } .runs > * { max-width: 800px }
article h3:first-child { margin-top: .5em } .frames + .aside, article > div + div { margin-top: .5em }
.site { display: flex; background: var(--pink); padding: .4em .7em }
.site span { flex: none; color: var(--dim); border-right: 1px solid; padding-right: .7em; margin-right: .7em }
.difference > * { display: block; text-decoration: none; padding: 0 .5em }
.frames { list-style: none; margin: 0; padding: 0 0 0 .7em; border-left: 2px solid var(--rule) }
.frames span { color: var(--dim) } .frames code { display: block; padding-left: 1.2em }

/* A lifeline is at each end of each gap. An arrow spans the gaps between --from and --to. */
.sequence { --gutter: 70px; --gap: calc(100% / var(--gaps)) }
.actors { display: grid; grid-template-columns: repeat(calc(2 * var(--gaps)), minmax(0, 1fr));
          margin-left: var(--gutter); font-size: 13px }
.actors b { justify-self: end; background: var(--ink); color: white; padding: .15em .6em; border-radius: 4px 4px 0 4px }
.actors b:first-child { justify-self: start; border-radius: 4px 4px 4px 0 }
.actors b:nth-child(n+3) { grid-column: span 2 }
.event { display: grid; grid-template-columns: var(--gutter) minmax(0, 1fr) }
.event > div > div { white-space: pre-wrap }
.event time { color: var(--dim); font-size: 11px; text-align: right; padding: 7px 6px 0 0 }
.event > div, .sequence summary { padding: 4px 2px;
  background: linear-gradient(to right, #aab2bf 2px, transparent 2px) 0 0 / calc((100% - 2px) / var(--gaps)) }
.sequence summary { margin-left: var(--gutter); text-align: center; font-size: 13px }
.request, .reply { position: relative; margin: 0 0 3px calc(var(--from) * var(--gap));
                   width: calc((var(--to) - var(--from)) * var(--gap)); padding: 0 10px 2px;
                   background: white; --line: var(--blue); border-bottom: 2px solid var(--line) }
.reply { --line: var(--dim); border-bottom-style: dashed; color: var(--dim); text-align: right }
.request::after, .reply::after { content: ""; position: absolute; bottom: -6px; border: 5px solid transparent }
.request::after { right: 0; border-left: 9px solid var(--line); border-right: 0 }
.reply::after { left: 0; border-right: 9px solid var(--line); border-left: 0 }
.reply.damaged { --line: var(--amber); border-bottom: 0; padding-bottom: 4px;
             background: repeating-linear-gradient(to left, var(--line) 0 6px, transparent 6px 10px) 100% 100% / calc(100% - 40px) 2px no-repeat white }
.reply.damaged::after { left: 30px; bottom: -4px; border: 5px solid var(--line); rotate: 45deg }
.note { width: fit-content; max-width: calc(var(--to) * var(--gap) * .9); background: var(--shade);
        margin: 0 calc(100% - var(--to) * var(--gap)) 0 auto; padding: 1px 8px }
.note.own { margin: 0; max-width: 90% }
.fault { background: var(--sand); border: 1px solid var(--amber); border-radius: 4px; margin: 0 10px;
         padding: 3px 8px; text-align: center; font-weight: bold }
.event small { font: 12px system-ui, sans-serif; color: var(--dim); display: block }
.event em { color: var(--red) }
.event mark { background: var(--red); color: white; padding: 0 .4em; display: inline-block }
.event pre { text-align: left; color: var(--dim); font-size: 12px; margin: 2px 0; max-height: 20em; overflow-y: auto }
)css";

std::string_view page_style() {
  return style_sheet;
}

}  // namespace misfire
