@echo off
rem For Windows: installs if need be, then runs `wbcportal up` with the same options.
setlocal
set "python=python"
python -c "f''" >nul 2>nul || set "python=py"
%python% -c "f''" >nul 2>nul || goto lacking
%python% "%~dp0prepare.py" || exit /b 1
"%~dp0..\.venv\Scripts\wbcportal.exe" up %*
exit /b %errorlevel%

:lacking
echo wbcportal needs Python. Install 3.13 from python.org, and run this again. 1>&2
exit /b 1
