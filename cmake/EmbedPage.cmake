# A script: makes OUTPUT, a C file with the page in DIRECTORY as one string. Its style sheets and
# scripts take the place of the tags that name them.
file(READ ${DIRECTORY}/page.html page)
string(REGEX MATCHALL "<link rel=\"stylesheet\" href=\"[^\"]+\">|<script src=\"[^\"]+\"></script>"
	tags "${page}")
foreach(tag ${tags})
	string(REGEX REPLACE ".*\"([^\"]+)\">.*" "\\1" name "${tag}")
	file(READ ${DIRECTORY}/${name} text)
	if(name MATCHES "\\.css$")
		string(REPLACE "${tag}" "<style>\n${text}</style>" page "${page}")
	else()
		string(REPLACE "${tag}" "<script>\n${text}</script>" page "${page}")
	endif()
endforeach()
string(HEX "${page}" hex)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
file(WRITE ${OUTPUT} "extern const char web_page[];\nconst char web_page[] = \"${escaped}\";\n")
